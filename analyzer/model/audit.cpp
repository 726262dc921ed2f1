#include "model/audit.h"

#include <algorithm>

#include "model/link.h"

namespace stepscope {
namespace {

template <typename Event>
int64_t clamp_negative_durations(std::vector<Event>& events) {
  int64_t repaired = 0;
  for (Event& event : events) {
    if (event.end_ns >= event.start_ns) continue;
    event.end_ns = event.start_ns;
    ++repaired;
  }
  return repaired;
}

// A launch into a graph that is being captured runs no kernel.
int64_t flag_launches_without_work(Trace& trace) {
  std::vector<bool> has_work(trace.calls.size());
  for (const GpuWork& item : trace.work) {
    if (item.call != kNoIndex) has_work[item.call] = true;
  }
  int64_t missing = 0;
  int open_captures = 0;
  for (size_t index = 0; index < trace.calls.size(); ++index) {
    Call& call = trace.calls[index];
    if (call.kind == CallKind::kCaptureBegin) ++open_captures;
    if (call.kind == CallKind::kCaptureEnd && open_captures > 0) --open_captures;
    const bool launches = call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch;
    call.work_missing = launches && open_captures == 0 && !has_work[index];
    missing += call.work_missing ? 1 : 0;
  }
  return missing;
}

}  // namespace

void repair_host_times(Trace& trace) {
  trace.quality.add(
      {"invalid-host-times", "Host events end before they start; they count as instants.",
       clamp_negative_durations(trace.calls) + clamp_negative_durations(trace.ranges) +
           clamp_negative_durations(trace.overheads)});
}

void repair_gpu_times(Trace& trace) {
  int64_t untimed = 0;
  for (GpuWork& item : trace.work) {
    const Call* call = item.call == kNoIndex ? nullptr : &trace.calls[item.call];
    // CUPTI writes 0 for a time that it could not take.
    const bool zeroed = item.start_ns == 0 && (item.end_ns == 0 || (call && call->start_ns > 0));
    if (item.timed && item.end_ns >= item.start_ns && !zeroed) continue;
    item.timed = false;
    item.start_ns = item.end_ns = call ? call->end_ns : item.start_ns;
    ++untimed;
  }
  trace.quality.set({"invalid-gpu-times",
                     "GPU records have no valid time; they are counted, but add no time.", untimed,
                     /*records_lost=*/true});
}

void note_missing_records(Trace& trace) {
  trace.quality.set({"launches-without-work", "Launch calls have no record of their GPU work.",
                     flag_launches_without_work(trace), /*records_lost=*/true});
  const TraceStart start(trace);
  const auto lost_its_call = [&](const GpuWork& item) {
    return item.call == kNoIndex && !start.precedes(item);
  };
  trace.quality.set({"work-without-launch",
                     "GPU records have no launch call; they are placed by their GPU time.",
                     std::ranges::count_if(trace.work, lost_its_call)});
}

}  // namespace stepscope
