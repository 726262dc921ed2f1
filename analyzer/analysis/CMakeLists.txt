stepscope_add_module(analysis USES steps)
