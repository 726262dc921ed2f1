stepscope_add_module(summary USES analysis)
