add_layer(web
  api.cpp guard.cpp http.cpp metrics.cpp openapi.cpp server.cpp
  USES query
  LINKS OpenSSL::SSL Boost::url nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB ${PROMETHEUS})
target_compile_definitions(fabscope_web PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
