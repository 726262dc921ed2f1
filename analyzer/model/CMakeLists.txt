stepscope_add_module(model USES base)
