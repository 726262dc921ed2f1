# The tests of the packages install software, so scripts/test-packages runs those.
function(add_install_test name script)
  add_test(NAME Install.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
  set_tests_properties(Install.${name} PROPERTIES LABELS install TIMEOUT 300)
endfunction()

add_install_test(WorksAfterAMove moved_tree_test.sh)
add_install_test(ConfiguresWithoutCudaAndQt configure_test.sh)
if(TARGET scenario_driver)
  add_install_test(FindsTheCuptiOfPyTorch wheel_cupti_test.sh)
endif()
