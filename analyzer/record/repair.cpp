#include "record/repair.h"

#include "base/error.h"
#include "contract/watch_files.h"
#include "import/folder/rank_files.h"
#include "record/converter.h"

namespace stepscope {
namespace {

void finish_unless_running(const std::filesystem::path& spool, const Progress& progress) {
  while (is_spool_folder(spool)) {
    const bool can_finish = access((spool / job::kLockFileName).c_str(), W_OK) == 0;
    if (first_process_is_running(spool) || count_live_writers(spool) > 0 || !can_finish) return;
    if (const auto claim = SpoolClaim::try_existing(spool)) {
      Converter(*claim, /*replace=*/false).finish(progress);
      return;
    }
    report_progress(progress, "Waiting for the recording", 0);
    pause_between_polls();
  }
}

// One spool that cannot be finished must not hide the other ranks.
void try_finishing(const std::filesystem::path& spool, const Progress& progress) {
  try {
    finish_unless_running(spool, progress);
  } catch (const Error&) {
    return;
  }
}

std::vector<std::filesystem::path> spool_folders_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> spools;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (is_spool_folder(entry.path())) spools.push_back(entry.path());
  }
  return spools;
}

// Those whose output pattern gives this recording for some rank.
void finish_spools_beside(const std::filesystem::path& recording, const Progress& progress) {
  const std::string name = recording.filename();
  for (const auto& spool :
       spool_folders_in(recording.has_parent_path() ? recording.parent_path() : ".")) {
    if (job::rank_in_output(job::output_for(spool.filename()), name) &&
        awaits_recording(spool, recording))
      try_finishing(spool, progress);
  }
}

}  // namespace

void repair_run(const std::filesystem::path& run, const Progress& progress) {
  if (std::error_code ignored; std::filesystem::exists(run / kWatchFolderMark, ignored)) return;
  const std::filesystem::path spool = spool_folder_of(run);
  if (is_rank_folder(run)) {
    for (const std::filesystem::path& entry : rank_entries_of(run)) try_finishing(entry, progress);
  } else if (!is_spool_folder(spool)) {
    finish_spools_beside(run, progress);
  } else if (awaits_recording(spool, run)) {
    finish_unless_running(spool, progress);
  }
}

}  // namespace stepscope
