cmake_minimum_required(VERSION 3.25)
project(fabscope VERSION 0.2.0 LANGUAGES C CXX)

option(FABSCOPE_TESTS "Build the tests" ON)
option(FABSCOPE_WERROR "Treat warnings as errors" OFF)
option(FABSCOPE_UNITY "Compile each folder as one unit" ON)
set(FABSCOPE_SANITIZE "" CACHE STRING "With Clang: address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(FABSCOPE_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fsanitize=${FABSCOPE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${FABSCOPE_SANITIZE})
  if(FABSCOPE_SANITIZE MATCHES address) # the same build serves the fuzzers
    add_compile_options(-fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
  endif()
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
# Designated initialisers leave the other members at their defaults on purpose. Traits tables are switches, so
# an enum's value that has no row does not compile.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Werror=switch)
if(FABSCOPE_WERROR)
  add_compile_options(-Werror)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_package(absl REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_library(BOOST_GRAPH libboost_graph.a REQUIRED) # the shared one hides the DOT parser that keeps ports
find_library(CSV csv REQUIRED)
find_library(DEFLATE deflate REQUIRED)
find_library(IBUMAD ibumad REQUIRED)
find_library(JEMALLOC jemalloc REQUIRED)
find_library(PROMETHEUS prometheus-cpp-core REQUIRED) # its CMake package also wants an HTTP server
find_library(SNAPPY snappy REQUIRED)
find_library(ZSTD zstd REQUIRED)

include(cmake/Layer.cmake)
foreach(layer base graph health probes storage api render query web src)
  add_subdirectory(${layer})
endforeach()

add_subdirectory(packaging)

if(FABSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
