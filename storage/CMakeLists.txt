add_layer(storage
  codec.cpp connection.cpp history.cpp retention.cpp schema.cpp store.cpp
  USES health
  LINKS SQLiteCpp SQLite::SQLite3 ${ZSTD})
