find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "No Python 3.10: leaving out the dashboard's browser test")
  return()
endif()

add_test(NAME Dashboard.WorksInChromium
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/dashboard_test.py $<TARGET_FILE:stepscope>)
set_tests_properties(Dashboard.WorksInChromium PROPERTIES LABELS dashboard TIMEOUT 300 SKIP_RETURN_CODE 77)
