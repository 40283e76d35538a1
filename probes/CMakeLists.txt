file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_layer(probes ${sources}
  USES graph
  LINKS nlohmann_json::nlohmann_json pugixml::pugixml LibArchive::LibArchive ZLIB::ZLIB ${CSV} ${IBUMAD} ${CMAKE_DL_LIBS})
