#pragma once

#include <filesystem>

#include "watch/watch_report.h"

namespace stepscope {

// Writes a whole watched job for Perfetto: for each process its step time and its GPUs as counters,
// and its changes, stalls, captures and hangs. Replaces `file`, whole or not at all.
void export_watch(const WatchReport& report, const std::filesystem::path& file);

}  // namespace stepscope
