add_executable(store_bench store_bench.cpp)
target_link_libraries(store_bench PRIVATE stepscope_import)
set_target_properties(store_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
