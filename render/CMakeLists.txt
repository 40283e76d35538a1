add_layer(render COLD
  USES api
  LINKS pugixml::pugixml ${CSV})
