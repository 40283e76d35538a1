add_layer(api COLD USES health)
