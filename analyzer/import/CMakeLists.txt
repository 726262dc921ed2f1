stepscope_add_module(import USES store spool)
