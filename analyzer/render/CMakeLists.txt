stepscope_add_module(render USES history ranks)
