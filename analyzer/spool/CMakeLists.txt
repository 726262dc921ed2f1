pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
stepscope_add_module(spool USES store contract LIBRARIES PkgConfig::LIBDW)
