if(STEPSCOPE_HAVE_CUDA)
  add_library(stepscope_bench_kernels MODULE entry_points.cpp)
  target_link_libraries(stepscope_bench_kernels PRIVATE stepscope_kernels)
  # PyTorch has a CUDA runtime of its own, which ours must not replace.
  target_link_options(stepscope_bench_kernels PRIVATE LINKER:--exclude-libs,ALL)
endif()
