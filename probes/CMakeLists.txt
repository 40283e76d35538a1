add_layer(probes
  USES graph
  LINKS nlohmann_json::nlohmann_json pugixml::pugixml LibArchive::LibArchive ZLIB::ZLIB ${CSV} ${DEFLATE} ${IBUMAD} ${CMAKE_DL_LIBS})
