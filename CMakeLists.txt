cmake_minimum_required(VERSION 3.22)
project(Stepscope VERSION 0.1.0 LANGUAGES C CXX)

option(STEPSCOPE_CUDA "Build the collector and the GPU backends if the CUDA toolkit is found" ON)
option(STEPSCOPE_GUI "Build the viewer if Qt 6 is found" ON)
option(STEPSCOPE_TESTS "Build the tests" ON)
option(STEPSCOPE_BENCHMARKS "Build the benchmarks" ON)
option(STEPSCOPE_UNITY "Compile several files at a time, which makes a fresh build much quicker" ON)
option(STEPSCOPE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(BuildSettings)
include(Dependencies)
include(Targets)

foreach(folder analyzer collector kernels runtime_shim dashboards gui)
  add_subdirectory(${folder})
endforeach()

# What users run, without tests and benchmarks.
add_custom_target(programs)
foreach(program stepscope compare-runs stepscope-train stepscope-view stepscope_collector)
  if(TARGET ${program})
    add_dependencies(programs ${program})
  endif()
endforeach()

if(STEPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STEPSCOPE_BENCHMARKS)
  stepscope_add_subfolders(bench)
endif()
