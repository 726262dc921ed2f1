stepscope_add_module(history USES compare LIBRARIES Found::iconv Found::xxhash)
