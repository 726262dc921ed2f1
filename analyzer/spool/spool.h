#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "model/trace.h"

// While a job runs, each of its processes appends to a file in the folder RUN.db.spool. The folder
// goes once RUN.db is complete, so one that remains belongs to a running job or a killed one.
namespace stepscope {

// Whether a file that starts with these bytes is one process's spool. 16 bytes are enough.
bool starts_like_spool(std::string_view head);

// Whether this is the spool folder of a job, as opposed to a folder of recordings.
bool is_spool_folder(const std::filesystem::path& path);

// Reads a spool folder or one of its files, as far as it is written, and changes nothing.
// Returns a finalized trace. Throws Error for a foreign file or a newer format.
Trace read_spool(const std::filesystem::path& path, const Progress& progress = {},
                 int32_t only_rank = -1);

struct SpooledRank {
  std::filesystem::path recording;  // What it is to become.
  int32_t rank = -1;                // -1 for all of the spool.
};

std::vector<SpooledRank> ranks_being_recorded(const std::filesystem::path& spool);

// Call this before opening `recording`. If a spool is still to become it, because the job or
// `record` was killed, this finishes the recording. Returns what to read: `recording`, or the spool
// folder while the job is still running.
std::filesystem::path finish_interrupted_recording(const std::filesystem::path& recording,
                                                   const Progress& progress = {});

// The same for all that killed jobs left in a folder of ranks. A spool stays if its job still runs,
// or if another recording has taken its name.
void finish_interrupted_recordings_in(const std::filesystem::path& folder,
                                      const Progress& progress = {});

}  // namespace stepscope
