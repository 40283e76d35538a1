add_library(loopback_only MODULE ${CMAKE_CURRENT_LIST_DIR}/loopback_only.c)
add_dependencies(fabscope_tests loopback_only)
