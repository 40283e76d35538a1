file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# The probes, which read uploaded plans, are linked privately: web/ must not see them.
add_layer(query ${sources}
  USES storage
  LINKS fabscope_probes nlohmann_json::nlohmann_json pugixml::pugixml ${CSV})
