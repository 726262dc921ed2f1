stepscope_add_tests(runtime SOURCES command_test.cpp cpu_backend_test.cpp LIBRARIES stepscope_runtime NEEDS stepscope-train)
if(STEPSCOPE_HAVE_CUDA)
  stepscope_add_tests(runtime_gpu SOURCES gpu_backends_test.cpp LIBRARIES stepscope_runtime
                      NEEDS stepscope-train kernels_tests LABEL gpu)
endif()
