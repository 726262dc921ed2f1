stepscope_add_module(stats USES base)
