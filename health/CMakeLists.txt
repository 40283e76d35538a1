add_layer(health
  coverage.cpp engine.cpp error_rules.cpp evidence.cpp incident_text.cpp incidents.cpp notes.cpp peers.cpp rate_rules.cpp
  reboots.cpp rules.cpp sampling.cpp staleness.cpp state.cpp view.cpp wiring.cpp
  USES graph)
