file(GLOB sources CONFIGURE_DEPENDS *.cpp inputs/*.cpp)
add_library(stepscope_runtime STATIC ${sources})
target_link_libraries(stepscope_runtime PUBLIC stepscope_kernel_references stepscope_base
                                        PRIVATE Found::minizip ${CMAKE_DL_LIBS})
stepscope_share_precompiled_headers(stepscope_runtime stepscope_base)

if(STEPSCOPE_HAVE_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
  target_sources(stepscope_runtime PRIVATE ${gpu_sources})
  target_link_libraries(stepscope_runtime PUBLIC stepscope_kernels)
  target_compile_definitions(stepscope_runtime PRIVATE STEPSCOPE_HAVE_CUDA)
endif()

add_executable(stepscope-train cli/main.cpp cli/options.cpp cli/output.cpp)
target_link_libraries(stepscope-train PRIVATE stepscope_runtime)
# They run once a process, and optimising CLI11 and JSON takes longer than all else here.
target_compile_options(stepscope-train PRIVATE -O0)
