find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
add_custom_command(OUTPUT ${page}/node_modules/.package-lock.json
  COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS page/package-lock.json
  WORKING_DIRECTORY ${page})
file(GLOB page_sources CONFIGURE_DEPENDS page/*.* page/parts/* page/views/*)
add_custom_command(OUTPUT page_files.c
  COMMAND ${NODE} build.js ${CMAKE_CURRENT_BINARY_DIR}/page_files.c
  DEPENDS ${page_sources} ${page}/node_modules/.package-lock.json
  WORKING_DIRECTORY ${page})

set_source_files_properties(page_files.c PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
add_layer(web COLD page_files.c
  USES query
  LINKS OpenSSL::SSL Boost::url Threads::Threads ZLIB::ZLIB ${PROMETHEUS})
target_compile_definitions(fabscope_web PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # it takes longer than all the rest
if(FABSCOPE_SANITIZE MATCHES undefined) # Clang 14 cannot compile a coroutine with this check
  set_source_files_properties(server.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
endif()
