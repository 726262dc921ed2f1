#pragma once

#include <filesystem>

#include "base/progress.h"
#include "model/trace.h"

namespace stepscope {

// Reads a recording or another tool's trace, plain or compressed, knowing it by its content.
// A folder of ranks gives them all on one timeline.
// Returns a finalized trace. Throws an Error that names the file and the cause.
Trace load_run(const std::filesystem::path& file, const Progress& progress = {});

}  // namespace stepscope
