#pragma once

#include <filesystem>

#include "watch/folder/step_file.h"

namespace stepscope {

// Holding one rank to start or end a capture holds all that wait for it. They may have other
// watchers, on other nodes, so the time of the latest hold is kept in the job's folder.

// Throws Error if it cannot write.
void note_rank_is_held(const std::filesystem::path& job_folder);

// For a step that has just ended.
bool was_a_rank_held_in(const WatchedStep& step, const std::filesystem::path& job_folder);

}  // namespace stepscope
