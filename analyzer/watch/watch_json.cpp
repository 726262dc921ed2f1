#include <cmath>

#include "api/json/json.h"
#include "watch/watch_report.h"

namespace stepscope {
namespace {

Json whole_ns(std::optional<double> ns) {
  return ns ? Json(std::llround(*ns)) : Json();
}

Json unless_below(int64_t least, int64_t value) {
  return value >= least ? Json(value) : Json();
}

Json array_of(const auto& items, const auto& json_of) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(json_of(item));
  return array;
}

Json hang_json(const Hang& hang) {
  const auto thread_json = [](const HungThread& thread) {
    return Json{{"tid", thread.tid},
                {"name", thread.name},
                {"call", thread.call},
                {"is_in_call", thread.is_in_call},
                {"last_work", nonempty_or_null(thread.last_work)},
                {"last_work_unix_ns", unless_below(1, thread.last_work_unix_ns)},
                {"python_stack", thread.python_stack.empty() ? Json() : Json(thread.python_stack)}};
  };
  const auto stream_json = [](const HungStream& stream) {
    return Json{{"name", stream.name},
                {"last_work", stream.last_work},
                {"last_work_unix_ns", stream.last_work_unix_ns},
                {"unfinished", stream.unfinished},
                {"suspects", stream.suspects},
                {"waits_in_collective", stream.waits_in_collective}};
  };
  return {{"outcome", hang.outcome},
          {"since_unix_ns", hang.since_unix_ns},
          {"duration_ns", hang.until_unix_ns - hang.since_unix_ns},
          {"steps", hang.steps},
          {"collectives", hang.collectives},
          {"streams_were_queried", hang.streams_were_queried},
          {"threads", array_of(hang.threads, thread_json)},
          {"streams", array_of(hang.streams, stream_json)}};
}

Json step_change_json(const StepTimeChange& change) {
  return {{"step", change.step},
          {"unix_ns", change.unix_ns},
          {"before_ns", whole_ns(change.before_ns)},
          {"after_ns", whole_ns(change.after_ns)}};
}

Json watched_stall_json(const WatchedStall& stall) {
  return {
      {"step", stall.step}, {"unix_ns", stall.start_unix_ns}, {"lost_ns", whole_ns(stall.lost_ns)}};
}

Json stretch_json(const StepStretchTimes& stretch) {
  return {{"first_step", stretch.first_step},     {"steps", stretch.steps},
          {"end_unix_ns", stretch.end_unix_ns},   {"cycle_ns", whole_ns(stretch.mean_ns)},
          {"min_ns", whole_ns(stretch.least_ns)}, {"max_ns", whole_ns(stretch.most_ns)},
          {"is_steady", stretch.is_steady}};
}

Json watched_gpu_json(const GpuHistory& gpu) {
  Json json{{"device_id", gpu.device_id}};
  json.update(gpu_state_json(gpu.mean));
  json["peak_used_bytes"] = or_null(gpu.peak_used_bytes);
  json["growth_bytes_per_step"] =
      gpu.growth ? Json(std::llround(gpu.growth->bytes_per_step)) : Json();
  json["steps_until_full"] = gpu.growth ? Json(gpu.growth->steps_left) : Json();
  return json;
}

Json watched_process_json(const ProcessHistory& process) {
  const ProcessStatus& status = process.status;
  const auto capture_json = [&](const CaptureNote& capture) {
    return Json{{"file", (process.path / capture.file).native()},
                {"reason", capture.reason},
                {"step", capture.step},
                {"unix_ns", capture.unix_ns},
                {"bytes", capture.bytes}};
  };
  std::vector<Hang> hangs = status.hangs;
  std::erase_if(hangs, [](const Hang& hang) { return hang.outcome == "suspected"; });
  return {{"rank", unless_below(0, status.rank)},
          {"pid", status.pid},
          {"host", status.host},
          {"command", status.command},
          {"state", status.state},
          {"start_unix_ns", status.start_unix_ns},
          {"updated_unix_ns", status.updated_unix_ns},
          {"step_source", status.step_source},
          {"steps", status.steps},
          {"launches", status.launches},
          {"stalls", process.steps.stalls},
          {"longest_stalls", array_of(process.steps.longest_stalls, watched_stall_json)},
          {"cycle_ns", whole_ns(process.steps.mean_ns)},
          {"median_ns", whole_ns(process.steps.median_ns)},
          {"stays_attached", nonempty_or_null(status.why_attached)},
          {"changes", array_of(process.steps.changes, step_change_json)},
          {"gpus", array_of(process.gpus, watched_gpu_json)},
          {"captures", array_of(status.captures, capture_json)},
          {"hangs", array_of(hangs, hang_json)}};
}

Json explained_json(const ExplainedCapture& explained) {
  const auto finding_of = [](const Finding& finding) {
    return Json{{"id", finding.id},
                {"message", finding.message},
                {"remedy", finding.remedy},
                {"ns_per_step", finding.ns_per_step},
                {"origin", code_line_json(finding.origin)}};
  };
  return {{"process", explained.process},
          {"reason", explained.capture.reason},
          {"step", explained.capture.step},
          {"file", explained.file.native()},
          {"healthy_file", explained.healthy_file.native()},
          {"cause", explained.cause},
          {"findings", array_of(explained.new_findings, finding_of)},
          {"comparison", compare_json(explained.compared)}};
}

}  // namespace

Json watch_json(const WatchReport& report) {
  const bool is_empty = report.processes.empty();
  const StepHistory steps = is_empty ? StepHistory() : report.processes[report.main_process].steps;
  Json changes = array_of(steps.changes, step_change_json);
  for (size_t change = 0; change < changes.size(); ++change)
    changes[change]["cause"] = nonempty_or_null(report.cause_of_change(change));
  const auto note_of = [](const QualityNote& note) {
    return Json{{"id", note.id},
                {"message", note.message},
                {"count", note.count},
                {"records_lost", note.records_lost}};
  };
  return {{"format_version", 1},
          {"overview", {{"cycle_ns", whole_ns(steps.mean_ns)}}},
          {"main_process", is_empty ? Json() : Json(report.main_process)},
          {"changes", std::move(changes)},
          {"explained", array_of(report.explained, explained_json)},
          {"late_ranks", report.late_ranks.ranks},
          {"late_reason", nonempty_or_null(report.late_ranks.reason)},
          {"processes", array_of(report.processes, watched_process_json)},
          {"step_times", array_of(steps.stretches, stretch_json)},
          {"quality", array_of(report.quality.notes(), note_of)}};
}

}  // namespace stepscope
