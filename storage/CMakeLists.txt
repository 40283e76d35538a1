add_layer(storage
  USES health
  LINKS SQLiteCpp SQLite::SQLite3 nlohmann_json::nlohmann_json ${SNAPPY} ${ZSTD})
