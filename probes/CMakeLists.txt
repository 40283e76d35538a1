add_layer(probes
  USES graph
  LINKS nlohmann_json::nlohmann_json pugixml::pugixml LibArchive::LibArchive ZLIB::ZLIB ${BOOST_GRAPH} ${CSV} ${DEFLATE}
    ${IBUMAD} ${NETSNMP} ${CMAKE_DL_LIBS})
# Net-SNMP's macros take common words.
set_source_files_properties(snmp/session.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
