# A folder is a target: these functions take its sources from the folder that calls them.

# Parsing the libraries' headers takes longer than compiling most of our files. In a unity build
# only the tests precompile them, because ccache cannot share the result between two checkouts.
function(stepscope_share_precompiled_headers target owner)
  get_target_property(headers ${owner} PRECOMPILE_HEADERS)
  if(headers AND NOT target STREQUAL owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()

function(stepscope_folder_sources variable)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# stepscope_add_module(NAME [USES modules...] [LIBRARIES targets...]) makes stepscope_NAME.
function(stepscope_add_module name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  stepscope_folder_sources(sources)
  list(TRANSFORM ARG_USES PREPEND stepscope_)
  add_library(stepscope_${name} STATIC ${sources})
  target_link_libraries(stepscope_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LIBRARIES})
  stepscope_share_precompiled_headers(stepscope_${name} stepscope_base)
endfunction()

# stepscope_add_tests(NAME [SOURCES files...] [LIBRARIES targets...] [NEEDS targets...] [LABEL label])
# makes the GoogleTest program NAME_tests. NEEDS names the programs that the tests run.
function(stepscope_add_tests name)
  cmake_parse_arguments(ARG "" "LABEL" "SOURCES;LIBRARIES;NEEDS" ${ARGN})
  if(NOT ARG_SOURCES)
    stepscope_folder_sources(ARG_SOURCES)
  endif()
  if(NOT ARG_LABEL)
    set(ARG_LABEL ${name})
  endif()
  add_executable(${name}_tests ${ARG_SOURCES})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name}_tests PRIVATE stepscope_test_support GTest::gtest_main ${ARG_LIBRARIES})
  stepscope_share_precompiled_headers(${name}_tests stepscope_test_support)
  if(ARG_NEEDS)
    add_dependencies(${name}_tests ${ARG_NEEDS})
  endif()
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${ARG_LABEL} TIMEOUT 300)
endfunction()

# Adds every folder under FOLDER that has a CMakeLists.txt.
function(stepscope_add_subfolders folder)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(subfolder ${list} DIRECTORY)
    add_subdirectory(${subfolder})
  endforeach()
endfunction()
