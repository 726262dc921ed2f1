find_package(LibLZMA REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET GLOBAL libisal)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

stepscope_add_module(import USES store spool LIBRARIES LibLZMA::LibLZMA PkgConfig::isal PkgConfig::zstd)
