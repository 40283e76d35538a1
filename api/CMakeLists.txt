add_layer(api USES health)
