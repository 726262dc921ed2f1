if(STEPSCOPE_HAVE_QT)
  stepscope_add_tests(gui LIBRARIES stepscope_viewer Qt6::Test NEEDS stepscope stepscope-view)
endif()
