add_layer(graph
  builder.cpp combine.cpp connectivity.cpp counters.cpp identity.cpp rate.cpp snapshot.cpp text.cpp time.cpp
  LINKS Boost::headers ${CCTZ})
