if(NOT TARGET stepscope_collector)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_library(scenario_actions OBJECT scenario/scenario.cpp scenario/nccl_calls.cpp scenario/rival_profiler.cpp)
target_link_libraries(scenario_actions PUBLIC stepscope_cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
add_executable(scenario_driver scenario/driver_gpu.cpp)
add_executable(scenario_runtime scenario/runtime_gpu.cu)
target_link_libraries(scenario_driver PRIVATE scenario_actions)
target_link_libraries(scenario_runtime PRIVATE scenario_actions)
target_compile_options(scenario_driver PRIVATE -g1)  # A test looks for its lines.
# A test looks for the launching function in a recorded call stack.
target_compile_options(scenario_runtime PRIVATE -Xcompiler=-fno-optimize-sibling-calls)
set_target_properties(scenario_runtime PROPERTIES CUDA_RUNTIME_LIBRARY Static)
add_executable(device_graph device_graph.cu)
set_target_properties(device_graph PROPERTIES CUDA_RUNTIME_LIBRARY Static)

# Under their real names, in a folder that a test puts first on the library path.
add_library(fake_driver SHARED fake/fake_driver.cpp)
add_library(fake_cupti SHARED fake/fake_activity.cpp fake/fake_cupti.cpp)
add_library(fake_nvml SHARED fake/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_nvml)
add_library(no_locks SHARED fake/no_locks.cpp)
add_library(fake_torch SHARED fake/fake_libraries.cpp)
add_library(fake_later_torch SHARED fake/fake_libraries.cpp)
target_compile_definitions(fake_later_torch PRIVATE COUNTS_IN_NODES)
set_target_properties(fake_later_torch PROPERTIES OUTPUT_NAME torch_cpu
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_later_torch)
add_library(fake_cublas SHARED fake/fake_libraries.cpp)
set_target_properties(fake_torch PROPERTIES OUTPUT_NAME torch_cpu)
set_target_properties(fake_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION 13)
target_link_libraries(fake_driver PUBLIC stepscope_cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(fake_cupti PRIVATE fake_driver)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION ${CUDAToolkit_VERSION_MAJOR})
set_target_properties(fake_driver fake_cupti no_locks fake_torch fake_cublas
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cuda)

# The same tests run on the fake driver and, under the label "gpu", on a real one.
add_library(tracing_tests OBJECT job_fixture.cpp switching_test.cpp tracing_test.cpp windows_test.cpp)
target_link_libraries(tracing_tests PUBLIC stepscope_test_support)
stepscope_share_precompiled_headers(tracing_tests stepscope_test_support)
stepscope_add_tests(collector SOURCES cupti_faults_test.cpp fake_platform.cpp launchers_test.cpp origins_test.cpp
                            quick_clock_test.cpp record_test.cpp safety_test.cpp slow_calls_test.cpp watch_test.cpp
                    LIBRARIES tracing_tests stepscope_record
                    NEEDS stepscope stepscope_collector scenario_driver fake_cupti fake_nvml no_locks
                          fake_torch fake_later_torch fake_cublas)
target_include_directories(collector_tests PRIVATE ${PROJECT_SOURCE_DIR}/collector)
stepscope_add_tests(collector_gpu SOURCES gpu_platforms.cpp LIBRARIES tracing_tests LABEL gpu
                    NEEDS stepscope stepscope_collector scenario_driver scenario_runtime)
