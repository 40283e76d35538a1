add_layer(probes
  demo/demo.cpp
  dumps/db_csv.cpp dumps/draft.cpp dumps/iblinkinfo.cpp dumps/ibnetdiscover.cpp dumps/ibnetdiscover_ports.cpp
  dumps/name_map.cpp
  files/content.cpp files/reader.cpp
  infiniband/counter_sweep.cpp infiniband/discovery.cpp infiniband/mad.cpp infiniband/nodes.cpp
  infiniband/pipeline.cpp infiniband/probe.cpp infiniband/readings.cpp infiniband/umad.cpp
  snapshot/read.cpp snapshot/write.cpp
  USES graph
  LINKS nlohmann_json::nlohmann_json ZLIB::ZLIB ${CSV} ${IBUMAD})
