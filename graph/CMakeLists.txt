file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_layer(graph ${sources}
  LINKS Boost::headers ${CCTZ})
