stepscope_add_module(spool USES store)
