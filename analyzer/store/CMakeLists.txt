stepscope_add_module(store USES model)
