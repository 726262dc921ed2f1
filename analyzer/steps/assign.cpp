#include "steps/assign.h"

#include <algorithm>
#include <span>

namespace stepscope {
namespace {

// Says where each event of one process belongs, for events that come in order of time.
class StepCursor {
 public:
  StepCursor(std::span<Step> steps, int64_t startup_end_ns, Members& startup)
      : steps_(steps), startup_end_ns_(startup_end_ns), startup_(&startup) {}

  // Null between steps and after the last.
  Members* members_at(int64_t time_ns) {
    if (time_ns < startup_end_ns_) return startup_;
    while (begun_ < steps_.size() && steps_[begun_].host_start_ns <= time_ns) ++begun_;
    return begun_ > 0 && time_ns < steps_[begun_ - 1].host_end_ns ? &steps_[begun_ - 1] : nullptr;
  }

 private:
  std::span<Step> steps_;
  int64_t startup_end_ns_;
  Members* startup_;
  size_t begun_ = 0;
};

// One cursor for each process, reached through any table whose rows have a pid.
class StepCursors {
 public:
  template <typename Row>
  StepCursors(const InternTable<Row>& rows, Steps& steps) {
    const int64_t first_start_ns =
        std::ranges::min_element(steps.items, {}, &Step::host_start_ns)->host_start_ns;
    for (const Row& row : rows) {
      const std::span<Step> own(std::ranges::lower_bound(steps.items, row.pid, {}, &Step::pid),
                                std::ranges::upper_bound(steps.items, row.pid, {}, &Step::pid));
      const int64_t startup_end_ns = own.empty() ? first_start_ns : own.front().host_start_ns;
      by_row_.push_back(
          &by_pid_.try_emplace(row.pid, own, startup_end_ns, steps.startup).first->second);
    }
  }

  Members* members_at(Index row, int64_t time_ns) { return by_row_[row]->members_at(time_ns); }

 private:
  std::map<int64_t, StepCursor> by_pid_;
  std::vector<StepCursor*> by_row_;
};

void set_step_times(const Trace& trace, std::vector<Step>& steps) {
  const Step* previous = nullptr;
  for (Step& step : steps) {
    const bool follows = previous && previous->pid == step.pid;
    step.start_ns = follows ? std::max(step.host_start_ns, previous->end_ns) : step.host_start_ns;
    step.end_ns = std::max(step.start_ns, step.host_end_ns);
    for (const Index item : step.work) step.end_ns = std::max(step.end_ns, trace.work[item].end_ns);
    previous = &step;
  }
}

}  // namespace

void assign_to_steps(const Trace& trace, const LaunchOrder& order,
                     const std::vector<HostBounds>& bounds, Steps& steps) {
  steps.items.reserve(bounds.size());
  for (const HostBounds& host : bounds) {
    Step& step = steps.items.emplace_back();
    step.phase = host.cut ? StepPhase::kPartial : StepPhase::kSteady;
    step.pid = host.pid;
    step.host_start_ns = host.start_ns;
    step.host_end_ns = host.end_ns;
  }

  steps.startup.work = order.before_trace;
  StepCursors by_stream(trace.streams, steps);
  for (const Index index : order.work) {
    const GpuWork& item = trace.work[index];
    Members* members = by_stream.members_at(item.stream, launch_ns(trace, item));
    if (members) members->work.push_back(index);
  }
  StepCursors by_thread(trace.threads, steps);
  for (Index index = 0; index < trace.calls.size(); ++index) {
    const Call& call = trace.calls[index];
    Members* members = by_thread.members_at(call.thread, call.start_ns);
    if (members) members->calls.push_back(index);
  }
  set_step_times(trace, steps.items);
}

}  // namespace stepscope
