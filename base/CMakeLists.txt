add_layer(base
  LINKS Boost::headers spdlog::spdlog ${CCTZ})
