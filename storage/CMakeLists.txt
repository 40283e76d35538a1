file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_layer(storage ${sources}
  USES health
  LINKS SQLiteCpp SQLite::SQLite3 nlohmann_json::nlohmann_json ${SNAPPY} ${ZSTD})
