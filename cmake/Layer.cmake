# add_layer(NAME [COLD] [SOURCES...] USES layers... LINKS libraries...)
#
# Builds the folder NAME as a library. The repository's root is on no include path: a layer sees its
# own headers and those of the layers that it USES, so an include against the flow does not compile.
# A COLD layer has no loop that every snapshot goes through. It is optimised less, which takes a third less time.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer COLD "" "USES;LINKS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp */*/*.cpp)
  list(FILTER sources EXCLUDE REGEX /main.cpp$)
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${include_root}/${name} SYMBOLIC)
  add_library(fabscope_${name} STATIC ${sources} ${layer_UNPARSED_ARGUMENTS})
  target_include_directories(fabscope_${name} PUBLIC ${include_root})
  list(TRANSFORM layer_USES PREPEND fabscope_)
  target_link_libraries(fabscope_${name} PUBLIC fmt::fmt ${layer_USES} PRIVATE ${layer_LINKS})
  target_precompile_headers(fabscope_${name} REUSE_FROM common_headers)
  if(layer_COLD AND NOT CMAKE_BUILD_TYPE)
    target_compile_options(fabscope_${name} PRIVATE -O1)
  endif()
  # Each folder is compiled as one unit, so the templates that its files share are compiled once.
  set_target_properties(fabscope_${name} PROPERTIES UNITY_BUILD ${FABSCOPE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Parsing these is a third of the cost of most files.
set(common_headers <algorithm> <array> <chrono> <cmath> <filesystem> <fmt/format.h> <functional> <map> <memory>
  <mutex> <optional> <set> <span> <sstream> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(common_headers PRIVATE fmt::fmt)
target_precompile_headers(common_headers PRIVATE ${common_headers})
