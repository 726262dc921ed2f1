stepscope_add_module(summary USES analysis LIBRARIES Found::zstd)
