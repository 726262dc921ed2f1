# What the collector and the analyzer share. It needs no CUDA header.
stepscope_add_module(contract)
target_link_libraries(stepscope_contract PUBLIC ${CMAKE_DL_LIBS})

if(NOT STEPSCOPE_CUPTI_HEADERS)
  return()
endif()
add_library(stepscope_cupti_headers INTERFACE)
target_include_directories(stepscope_cupti_headers SYSTEM INTERFACE ${STEPSCOPE_CUPTI_HEADERS})

stepscope_folder_sources(sources)
list(FILTER sources EXCLUDE REGEX "/contract/[^/]*$")
add_library(stepscope_collector SHARED ${sources})
target_include_directories(stepscope_collector PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(stepscope_collector PRIVATE stepscope_contract stepscope_cupti_headers
                                                  Threads::Threads)
# A guest brings its own C++ library, shows only its entry points, and is never unloaded.
target_link_options(stepscope_collector PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--gc-sections,-z,nodelete,-z,now,-z,defs)
set_target_properties(stepscope_collector PROPERTIES LINK_DEPENDS
                                                     ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# In one unit, so that the path of a launch can be flattened into one function.
set_target_properties(stepscope_collector PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
