# The probes, which read uploaded plans, are linked privately: web/ must not see them.
add_layer(query COLD
  USES render storage
  LINKS fabscope_probes)
