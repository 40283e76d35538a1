add_layer(render
  USES api
  LINKS pugixml::pugixml ${CSV})
