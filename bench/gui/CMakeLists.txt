if(STEPSCOPE_HAVE_QT)
  add_executable(viewer_bench viewer_bench.cpp large_recording.cpp)
  target_link_libraries(viewer_bench PRIVATE stepscope_viewer)
  target_compile_options(viewer_bench PRIVATE -O0)  # Its own code takes no time to speak of.
  set_target_properties(viewer_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endif()
