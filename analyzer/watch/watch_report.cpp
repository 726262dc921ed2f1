#include "watch/watch_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "contract/job.h"
#include "watch/folder/gpu_file.h"

namespace stepscope {
namespace {

constexpr size_t kMostCapturesExplained = 4;  // Of the main process.
constexpr size_t kMostOtherProcessesExplained = 2;
constexpr int64_t kLongestWatcherSilenceNs = 60'000'000'000;

// Newest first, and at most `most`. A capture may be removed while we read, which costs only
// itself.
std::vector<ExplainedCapture> explain_captures(WatchReport& whole, size_t process, size_t most,
                                               const Progress& progress) {
  const ProcessHistory& history = whole.processes[process];
  const std::vector<CaptureNote>& captures = history.status.captures;
  std::vector<ExplainedCapture> explained;
  for (size_t capture = captures.size(); capture-- > 0 && explained.size() < most;) {
    const std::vector<std::filesystem::path> files = history.files_to_compare(capture);
    if (files.size() < 2) continue;
    ExplainedCapture one{process, captures[capture], files[1], files[0]};
    try {
      explain_capture(history.status, progress, one);
      explained.push_back(std::move(one));
    } catch (const Error& failure) {
      whole.quality.add(
          {"capture-unreadable", fmt::format("A capture was left out: {}.", failure.what()), 1});
    }
  }
  return explained;
}

// All ranks slow together, but the others spend the time waiting in collectives.
double own_slowdown_ns(const ExplainedCapture& explained) {
  const Comparison& comparison = explained.compared.comparisons.front();
  return comparison.step_time().delta().value_or(0) -
         comparison[Metric::kBudgetCommunicationNs].delta().value_or(0);
}

void explain_slowdowns(WatchReport& whole, const Progress& progress) {
  std::vector<ExplainedCapture> latest;
  for (size_t process = 0; whole.processes.size() > 1 && process < whole.processes.size();
       ++process) {
    for (ExplainedCapture& one : explain_captures(whole, process, 1, progress))
      latest.push_back(std::move(one));
    std::ranges::sort(latest, std::greater(), own_slowdown_ns);
    if (latest.size() > kMostOtherProcessesExplained + 1) latest.pop_back();
  }
  if (!latest.empty()) whole.main_process = latest.front().process;
  whole.explained = explain_captures(whole, whole.main_process, kMostCapturesExplained, progress);
  if (!latest.empty())
    std::move(latest.begin() + 1, latest.end(), std::back_inserter(whole.explained));
}

void note_doubts(const ProcessStatus& status, const StepHistory& steps, Quality& quality) {
  if (status.lost_events > 0) {
    quality.add(
        {"watcher-fell-behind",
         "Launches and syncs went unread as the watcher fell behind, and their steps are missing.",
         status.lost_events, /*records_lost=*/true});
  }
  if (status.state == "running" &&
      job::now_ns() - status.updated_unix_ns > kLongestWatcherSilenceNs) {
    quality.add({"watcher-silent", "A process runs on, but its watcher has stopped writing.", 1,
                 /*records_lost=*/true});
  }
  if (!status.why_attached.empty()) {
    quality.add(
        {"stays-attached",
         fmt::format("CUPTI stayed attached, which slows each launch: {}.", status.why_attached),
         1});
  } else if (steps.attached_steps > 0) {
    quality.add({"stays-attached",
                 fmt::format("CUPTI stayed attached for {}, which slowed each launch.",
                             count_of(static_cast<double>(steps.attached_steps), "step")),
                 1});
  }
  if (!status.why_not_captured.empty())
    quality.add({"not-captured",
                 fmt::format("The latest capture failed: {}.", status.why_not_captured), 1});
  if (status.captures_removed > 0) {
    quality.add({"captures-removed", "Old captures were removed, to stay under the disk cap.",
                 status.captures_removed});
  }
}

}  // namespace

std::vector<std::filesystem::path> ProcessHistory::files_to_compare(size_t capture) const {
  const std::vector<CaptureNote>& captures = status.captures;
  size_t healthy = capture;
  while (healthy > 0 && captures[healthy].reason != "healthy") --healthy;
  if (healthy == capture || captures[healthy].reason != "healthy")
    return {path / captures[capture].file};
  return {path / captures[healthy].file, path / captures[capture].file};
}

std::string WatchReport::owner_text(const ProcessHistory& process) const {
  return processes.size() > 1 ? " of " + process_label(process.status) : "";
}

std::pair<const ProcessHistory*, const GpuHistory*> WatchReport::gpu_to_draw() const {
  std::pair<const ProcessHistory*, const GpuHistory*> chosen;
  const ProcessHistory& main = processes[main_process];
  if (!main.gpus.empty()) chosen = {&main, main.gpus.data()};
  int64_t lowest_mhz = INT64_MAX;
  for (const ProcessHistory& process : processes) {
    for (const GpuHistory& gpu : process.gpus) {
      const int64_t mhz = gpu.mean.sm_clock_mhz.value_or(INT64_MAX);
      if (clock_limit_names(gpu.mean.clock_limits).empty() || mhz >= lowest_mhz) continue;
      lowest_mhz = mhz;
      chosen = {&process, &gpu};
    }
  }
  return chosen;
}

std::string WatchReport::cause_of_change(size_t change) const {
  const ProcessHistory& process = processes[main_process];
  const std::vector<StepTimeChange>& changes = process.steps.changes;
  const int64_t end = change + 1 < changes.size() ? changes[change + 1].step : INT64_MAX;
  const auto found = std::ranges::find_if(explained, [&](const ExplainedCapture& one) {
    return one.process == main_process && !one.is_against_itself &&
           one.capture.step >= changes[change].step && one.capture.step < end;
  });
  std::string cause;
  // One GPU holds up all the ranks.
  for (const ProcessHistory& other : processes) {
    if (cause.empty()) cause = gpu_cause_of(other.gpus, process.steps, change, owner_text(other));
  }
  if (found == explained.end() || changes[change].after_ns <= changes[change].before_ns ||
      (!cause.empty() && !found->compared.comparisons.front().gpu_cause.empty()))
    return cause;
  return fmt::format("{}{}In the traced steps: {}", cause, cause.empty() ? "" : " ", found->cause);
}

WatchReport read_watched_job(const std::filesystem::path& folder) {
  WatchReport whole;
  std::vector<ProcessStatus> statuses;
  for (ProcessFolder& process : list_process_folders(folder)) {
    statuses.push_back(process.status);
    StepHistory steps =
        step_history_of(read_step_file(process.path / kStepFileName, whole.quality));
    note_doubts(process.status, steps, whole.quality);
    std::vector<GpuHistory> gpus =
        gpu_histories_of(read_gpu_file(process.path / kGpuFileName, whole.quality), steps);
    whole.processes.push_back({std::move(process), std::move(steps), std::move(gpus)});
  }
  if (statuses.empty()) return whole;
  whole.late_ranks = find_late_ranks(statuses);
  whole.main_process =
      std::ranges::max_element(statuses, {}, &ProcessStatus::launches) - statuses.begin();
  return whole;
}

WatchReport report_watch(const std::filesystem::path& folder, const Progress& progress) {
  WatchReport whole = read_watched_job(folder);
  if (!whole.processes.empty()) explain_slowdowns(whole, progress);
  return whole;
}

}  // namespace stepscope
