file(GLOB references CONFIGURE_DEPENDS *_reference.cpp)
add_library(stepscope_kernel_references STATIC ${references})
target_include_directories(stepscope_kernel_references PUBLIC ${PROJECT_SOURCE_DIR})
# Only the `omp simd` hints: no threads, and no OpenMP library.
target_compile_options(stepscope_kernel_references PRIVATE -fopenmp-simd -fno-math-errno)

if(STEPSCOPE_HAVE_CUDA)
  file(GLOB kernels CONFIGURE_DEPENDS *.cu)
  add_library(stepscope_kernels STATIC ${kernels} cublas.cpp cuda_check.cpp)
  # Two files define a kernel of one name on purpose.
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(stepscope_kernels PUBLIC stepscope_kernel_references CUDA::cudart_static
                                          PRIVATE stepscope_base CUDA::cublasLt)
endif()
