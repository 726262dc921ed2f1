# An object library, because commands register themselves and nothing else refers to them.
stepscope_folder_sources(sources)
list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
add_library(stepscope_cli OBJECT ${sources})
target_link_libraries(stepscope_cli PUBLIC stepscope_import stepscope_export stepscope_render stepscope_dashboard
                      PRIVATE CLI11::CLI11)
stepscope_share_precompiled_headers(stepscope_cli stepscope_base)
# CLI11 runs once a process, and optimising it takes longer than all else here.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(stepscope stepscope_main.cpp)
add_executable(compare-runs compare_runs_main.cpp)
target_link_libraries(stepscope PRIVATE stepscope_cli)
target_link_libraries(compare-runs PRIVATE stepscope_cli)
