if(STEPSCOPE_HAVE_CUDA)
  stepscope_add_tests(kernels LIBRARIES stepscope_runtime LABEL gpu)
endif()
