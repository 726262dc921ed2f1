stepscope_add_module(spool USES store contract LIBRARIES Found::dw)
