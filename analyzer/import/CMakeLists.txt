stepscope_add_module(import USES store spool LIBRARIES Found::lzma Found::isal Found::zstd)
