add_layer(probes
  USES graph
  LINKS nlohmann_json::nlohmann_json pugixml::pugixml LibArchive::LibArchive ZLIB::ZLIB ${BOOST_GRAPH} ${CSV} ${DEFLATE}
    ${IBUMAD} ${CMAKE_DL_LIBS})
