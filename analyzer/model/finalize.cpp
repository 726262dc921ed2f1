#include "model/finalize.h"

#include <algorithm>

#include "model/audit.h"
#include "model/link.h"

namespace stepscope {
namespace {

template <typename Event, typename Before>
void sort_unless_sorted(std::vector<Event>& events, Before before) {
  if (!std::is_sorted(events.begin(), events.end(), before)) {
    std::stable_sort(events.begin(), events.end(), before);
  }
}

template <typename Event>
void sort_outer_first(std::vector<Event>& events) {
  sort_unless_sorted(events, [](const Event& a, const Event& b) {
    return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.end_ns > b.end_ns;
  });
}

}  // namespace

void finalize(Trace& trace) {
  repair_host_times(trace);
  sort_outer_first(trace.calls);
  sort_outer_first(trace.ranges);
  sort_outer_first(trace.overheads);
  sort_outer_first(trace.stalls);
  sort_outer_first(trace.gaps);
  link_to_calls(trace);
  repair_gpu_times(trace);
  sort_unless_sorted(trace.work, [](const GpuWork& a, const GpuWork& b) {
    return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.correlation_id < b.correlation_id;
  });
  note_missing_records(trace);
}

}  // namespace stepscope
