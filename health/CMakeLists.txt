add_layer(health
  USES graph)
