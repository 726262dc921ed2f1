stepscope_add_module(history USES compare)
