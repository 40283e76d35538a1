add_layer(graph
  USES base
  LINKS Boost::headers)
