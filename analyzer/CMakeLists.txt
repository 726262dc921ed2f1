# In the order that data flows. A module sees only the headers of those that it USES, and theirs.
stepscope_add_module(base USES contract LIBRARIES Found::icu Found::re2)
stepscope_add_module(stats USES base LIBRARIES Found::boost_math)
stepscope_add_module(model USES base)
stepscope_add_module(store USES model)
stepscope_add_module(import USES store LIBRARIES Found::dw Found::lzma Found::isal Found::zstd)
stepscope_add_module(record USES import)
stepscope_add_module(steps USES model stats)
stepscope_add_module(analysis USES steps)
stepscope_add_module(replay USES analysis)
stepscope_add_module(findings USES replay)
stepscope_add_module(summary USES findings import LIBRARIES Found::zstd)
stepscope_add_module(ranks USES summary)
stepscope_add_module(compare USES summary)
stepscope_add_module(history USES compare LIBRARIES Found::date Found::xxhash)
stepscope_add_module(counters USES compare)
stepscope_add_module(api USES counters history ranks record)
stepscope_add_module(bisect USES api)
stepscope_add_module(watch USES api)
stepscope_add_module(present USES bisect watch LIBRARIES ZLIB::ZLIB)

target_link_libraries(stepscope_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json SQLite::SQLite3
                                            Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS
                                                        STEPSCOPE_VERSION="${PROJECT_VERSION}")

include(present/site/EmbedSite.cmake)

set(modules present watch bisect api counters history compare ranks summary findings analysis steps record import
    store model stats base)
list(TRANSFORM modules PREPEND stepscope_)
add_subdirectory(cli)
add_subdirectory(python)
