stepscope_add_module(export USES analysis LIBRARIES ZLIB::ZLIB)
