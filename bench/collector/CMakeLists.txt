add_executable(watch_alarms watch_alarms.cpp)
target_link_libraries(watch_alarms PRIVATE stepscope_watch)
set_target_properties(watch_alarms PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

if(NOT TARGET stepscope_collector)
  return()
endif()

add_executable(launch_storm launch_storm.cu)
target_link_libraries(launch_storm PRIVATE ${CMAKE_DL_LIBS})
add_executable(attach_cycles attach_cycles.cu)
target_link_libraries(attach_cycles PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(launch_storm attach_cycles PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

# It shares the collector's choice of CUPTI and of calls, so that both trace the same things.
add_library(cupti_floor MODULE cupti_floor.cpp ${PROJECT_SOURCE_DIR}/collector/cupti/cupti_api.cpp)
target_include_directories(cupti_floor PRIVATE ${PROJECT_SOURCE_DIR}/collector)
target_link_libraries(cupti_floor PRIVATE stepscope_contract stepscope_cupti_headers)
set_target_properties(cupti_floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
