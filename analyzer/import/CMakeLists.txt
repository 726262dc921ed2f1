find_package(ZLIB REQUIRED)
find_package(LibLZMA REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

stepscope_add_module(import USES store spool LIBRARIES ZLIB::ZLIB LibLZMA::LibLZMA PkgConfig::zstd)
