# The same checks run on the recordings kept here and, under the label "gpu", on fresh ones.
add_library(fault_checks OBJECT fault_checks.cpp)
target_link_libraries(fault_checks PUBLIC stepscope_test_support)
stepscope_share_precompiled_headers(fault_checks stepscope_test_support)
stepscope_add_tests(faults SOURCES kept_recordings.cpp LIBRARIES fault_checks NEEDS stepscope)
if(TARGET stepscope_collector AND STEPSCOPE_HAVE_CUDA)
  stepscope_add_tests(faults_gpu SOURCES fresh_recordings.cpp LIBRARIES fault_checks LABEL gpu
                      NEEDS stepscope stepscope_collector stepscope-train)
endif()
