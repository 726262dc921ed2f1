stepscope_add_module(stats USES base LIBRARIES Found::boost_math)
