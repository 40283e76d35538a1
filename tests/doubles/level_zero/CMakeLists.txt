add_library(fake_ze_driver MODULE ${CMAKE_CURRENT_LIST_DIR}/driver.cpp ${CMAKE_CURRENT_LIST_DIR}/unused_tables.c)
target_compile_options(fake_ze_driver PRIVATE -O0)
add_dependencies(fabscope_tests fake_ze_driver)
