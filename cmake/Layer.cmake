# add_layer(NAME SOURCES... USES layers... LINKS libraries...)
#
# Builds the folder NAME as a library. The repository's root is on no include path: a layer sees its
# own headers and those of the layers that it USES, so an include against the flow does not compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${include_root}/${name} SYMBOLIC)

  add_library(fabscope_${name} STATIC ${layer_UNPARSED_ARGUMENTS})
  target_include_directories(fabscope_${name} PUBLIC ${include_root})
  list(TRANSFORM layer_USES PREPEND fabscope_)
  target_link_libraries(fabscope_${name} PUBLIC fmt::fmt ${layer_USES} PRIVATE ${layer_LINKS})
endfunction()
