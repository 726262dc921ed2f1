#pragma once

#include <filesystem>

#include "base/progress.h"
#include "model/trace.h"

namespace stepscope {

// All the ranks of a folder on one timeline, each as a process named after it. It holds every
// event, so it throws Error beyond a few dozen ranks, as it does if none can be read.
Trace merge_rank_traces(const std::filesystem::path& folder, const Progress& progress);

}  // namespace stepscope
