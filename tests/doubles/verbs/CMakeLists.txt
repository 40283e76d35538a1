add_library(fake_verbs SHARED ${CMAKE_CURRENT_LIST_DIR}/fake_verbs.c)
set_target_properties(fake_verbs PROPERTIES
  OUTPUT_NAME ibverbs SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/verbs)
add_dependencies(fabscope_tests fake_verbs)
