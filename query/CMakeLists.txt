add_layer(query
  fabric.cpp host_list.cpp lookup.cpp parameters.cpp past.cpp questions.cpp shapes.cpp show.cpp
  render/exports.cpp render/render.cpp render/table.cpp render/text.cpp
  USES storage
  LINKS nlohmann_json::nlohmann_json pugixml::pugixml ${CSV})
