pkg_check_modules(HISTORY_PACKING REQUIRED IMPORTED_TARGET libzstd libxxhash)
stepscope_add_module(history USES compare LIBRARIES PkgConfig::HISTORY_PACKING)
