#include "present/perfetto/export_watch.h"

#include <algorithm>

#include "base/units.h"
#include "contract/watch_files.h"
#include "present/perfetto/export_header.h"
#include "present/perfetto/tracks.h"

namespace stepscope {
namespace {

// Each value is put where its steps begin, which is where the stretch before ends.
std::vector<CounterSeries> step_counters_of(const StepHistory& history) {
  CounterSeries mean{.name = "Step time", .unit = "ms"};
  CounterSeries longest{.name = "Longest step", .unit = "ms"};
  int64_t start_ns = history.steady_from_unix_ns;
  for (const StepStretchTimes& stretch : history.stretches) {
    if (stretch.is_steady) {
      mean.add(start_ns, stretch.mean_ns / 1e6);
      longest.add(start_ns, stretch.most_ns / 1e6);
    }
    start_ns = stretch.end_unix_ns;
  }
  if (history.stretches.empty() || history.stretches.front().steps == 1) return {mean};
  return {mean, longest};
}

void write_watched_events(const ProcessHistory& process, int64_t pid, Tracks& tracks,
                          EventFile& file) {
  const auto add = [&](const std::string& title, const std::string& name, int64_t step,
                       int64_t start_ns, int64_t end_ns) {
    const Track track = tracks.of_process(pid, title, start_ns, end_ns);
    if (end_ns > start_ns) {
      file.begin_span("watch", json_string(name), track, start_ns, end_ns);
    } else {
      file.begin_instant("watch", json_string(name), track, start_ns);
    }
    file.arg("step", step);
  };
  for (const auto& [step, unix_ns, before_ns, after_ns] : process.steps.changes) {
    add("Changes", fmt::format("{} to {}", format_duration(before_ns), format_duration(after_ns)),
        step, unix_ns, unix_ns);
  }
  std::vector<WatchedStall> stalls = process.steps.longest_stalls;
  std::ranges::sort(stalls, {}, &WatchedStall::step);
  for (const WatchedStall& stall : stalls)
    add("Longest stalls", "stall", stall.step, stall.start_unix_ns, stall.end_unix_ns);
  for (const CaptureNote& capture : process.status.captures) {
    add("Captures", capture.reason, capture.step, capture.unix_ns, capture.unix_ns);
    file.arg("file", json_string(capture.file));
  }
  for (const Hang& hang : process.status.hangs) {
    if (hang.outcome == "suspected") continue;
    add("Hangs", "hang", hang.steps, hang.since_unix_ns, hang.until_unix_ns);
    file.arg("outcome", json_string(hang.outcome));
  }
}

}  // namespace

// Processes on two hosts may have one id, so they are numbered anew.
void export_watch(const WatchReport& report, const std::filesystem::path& file) {
  Trace outline;
  outline.capture.tool = kWatchExportTool;
  outline.capture.clock_origin_unix_ns = 0;
  outline.capture.command = report.processes.at(report.main_process).status.command;
  outline.quality = report.quality;
  int64_t start_unix_ns = INT64_MAX;
  for (int64_t pid = 0; const ProcessHistory& process : report.processes) {
    outline.process_names[++pid] =
        fmt::format("{} on {}", process_label(process.status), process.status.host);
    start_unix_ns = std::min(start_unix_ns, process.status.start_unix_ns);
  }
  EventFile events(file, export_header_json(outline, start_unix_ns, /*is_whole_run=*/false),
                   start_unix_ns);
  Tracks tracks(outline, events);
  for (int64_t pid = 0; const ProcessHistory& process : report.processes) {
    tracks.host_pid(++pid);
    for (const CounterSeries& series : step_counters_of(process.steps)) events.counter(series, pid);
    for (const GpuHistory& gpu : process.gpus) {
      for (const CounterSeries& series : counter_series_of(gpu)) events.counter(series, pid);
    }
    write_watched_events(process, pid, tracks, events);
  }
  events.finish();
}

}  // namespace stepscope
