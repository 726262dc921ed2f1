find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  message(STATUS "No GoogleTest with GoogleMock: leaving out the tests")
  return()
endif()
include(GoogleTest)

# Tests spend their time in the product, so optimising them would only slow the build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(stepscope_test_support STATIC ${support_sources})
target_include_directories(stepscope_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(stepscope_test_support PUBLIC stepscope_store GTest::gmock GTest::gtest)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
                                                         STEPSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(stepscope_test_support PRIVATE <filesystem> <random> <fmt/format.h>
                          <gmock/gmock.h> <gtest/gtest.h> <nlohmann/json.hpp>)

stepscope_add_subfolders(tests)
