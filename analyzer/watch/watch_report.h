#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "api/api.h"
#include "base/json.h"
#include "watch/folder/watch_folder.h"
#include "watch/report/explained_capture.h"
#include "watch/report/gpu_history.h"
#include "watch/report/late_ranks.h"
#include "watch/report/step_history.h"

namespace stepscope {

struct ProcessHistory : ProcessFolder {
  StepHistory steps;
  std::vector<GpuHistory> gpus;

  // The healthy capture before this one, if it is of trouble and there is any, and then itself.
  std::vector<std::filesystem::path> files_to_compare(size_t capture) const;
};

struct WatchReport {
  std::vector<ProcessHistory> processes;
  // The one whose own work slowed most, or else the one that launched most. 0 if there is none.
  size_t main_process = 0;
  std::vector<ExplainedCapture> explained;  // The main process's first, and its latest first.
  LateRanks late_ranks;
  Quality quality;

  // " of rank 3", or nothing if it is the only process.
  std::string owner_text(const ProcessHistory& process) const;
  // One whose clock was held down, or else the main process's first. Nulls if there is none.
  std::pair<const ProcessHistory*, const GpuHistory*> gpu_to_draw() const;

  // Of a change of the main process, from NVML and from a capture at the level that it led to.
  // Empty if neither tells.
  std::string cause_of_change(size_t change) const;
};

// Of the folder of `stepscope watch`, also while the job runs. It writes nothing. Throws Error.
WatchReport report_watch(const std::filesystem::path& folder, const Progress& progress = {});
// The same, but it opens no capture, and so explains none.
WatchReport read_watched_job(const std::filesystem::path& folder);

// docs/watch.md lists the fields.
Json watch_json(const WatchReport& report);

}  // namespace stepscope
