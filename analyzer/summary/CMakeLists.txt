pkg_check_modules(SummaryZstd REQUIRED IMPORTED_TARGET libzstd)
stepscope_add_module(summary USES analysis LIBRARIES PkgConfig::SummaryZstd)
