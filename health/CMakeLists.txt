file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_layer(health ${sources}
  USES graph)
