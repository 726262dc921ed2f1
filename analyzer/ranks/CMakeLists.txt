stepscope_add_module(ranks USES import summary)
