find_package(GTest REQUIRED)
find_library(IBMAD ibmad REQUIRED)
include(GoogleTest)

foreach(shim madmeter deny_umad hide_umad bad_day)
  add_library(${shim} MODULE tools/${shim}.c)
  target_compile_options(${shim} PRIVATE -Wno-pedantic) # dlsym returns functions as data
endforeach()

# package_test.cpp links these against the old glibc.
add_library(old_glibc_check OBJECT tools/old_glibc_check.c ../packaging/portable/old_glibc.c)

add_executable(replay tools/replay.c)
target_link_libraries(replay PRIVATE ${IBUMAD})

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp fuzz/*.cpp)
list(FILTER sources EXCLUDE REGEX _test.cpp$)
add_library(test_support STATIC ${sources})
target_compile_options(test_support PUBLIC -O0) # compiles in a third of the time
target_compile_definitions(test_support PUBLIC
  BUILD_FOLDER="${PROJECT_BINARY_DIR}" TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC fabscope_src GTest::gmock SQLiteCpp SQLite::SQLite3 ${IBMAD})

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(fabscope_tests ${sources})
target_link_libraries(fabscope_tests PRIVATE test_support GTest::gtest_main)
target_precompile_headers(test_support PRIVATE ${common_headers} <gmock/gmock.h>)
target_precompile_headers(fabscope_tests REUSE_FROM test_support)
add_dependencies(fabscope_tests fabscope manual madmeter deny_umad hide_umad bad_day)

file(GLOB sources CONFIGURE_DEPENDS benchmarks/faults/*.cpp)
add_executable(fault_benchmark ${sources})
target_link_libraries(fault_benchmark PRIVATE fabscope_health)
add_dependencies(fabscope_tests fault_benchmark)

add_executable(traffic_benchmark benchmarks/traffic/main.cpp)
target_link_libraries(traffic_benchmark PRIVATE fabscope_storage)

add_executable(watchlist_benchmark benchmarks/watchlist/main.cpp)
target_link_libraries(watchlist_benchmark PRIVATE fabscope_query)

add_executable(silence_benchmark benchmarks/silence/main.cpp)
target_link_libraries(silence_benchmark PRIVATE test_support)

# Other builds only compile it.
add_library(fuzz_entry OBJECT fuzz/libfuzzer/main.cpp)
target_link_libraries(fuzz_entry PUBLIC test_support)
if(FABSCOPE_SANITIZE MATCHES address)
  add_executable(fabscope_fuzz)
  target_link_libraries(fabscope_fuzz PRIVATE fuzz_entry -fsanitize=fuzzer)
endif()

# Stand-ins for the vendors' libraries and drivers.
file(GLOB doubles CONFIGURE_DEPENDS doubles/*/CMakeLists.txt)
foreach(double ${doubles})
  include(${double})
endforeach()

# These are also loaded into programs that have no sanitizer's runtime.
get_directory_property(targets BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  if(FABSCOPE_SANITIZE AND type MATCHES "MODULE|SHARED")
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_link_options(${target} PRIVATE -fno-sanitize=all)
  endif()
endforeach()

gtest_discover_tests(fabscope_tests PROPERTIES TIMEOUT 300 DISCOVERY_TIMEOUT 60)

# The web page, in Chromium. One at a time, as a browser takes both cores.
file(GLOB page_tests CONFIGURE_DEPENDS page/*_test.js)
foreach(file ${page_tests})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME Page.${name} COMMAND ${NODE} ${file})
  set_tests_properties(Page.${name} PROPERTIES TIMEOUT 300 RUN_SERIAL ON ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endforeach()
foreach(name map_test shift_test)
  add_test(NAME Page.${name}_in_firefox COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/page/${name}.js)
  set_tests_properties(Page.${name}_in_firefox PROPERTIES TIMEOUT 300 RUN_SERIAL ON
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};PAGE_BROWSER=firefox")
endforeach()
