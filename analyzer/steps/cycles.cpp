#include "steps/cycles.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/quantile.h"
#include "steps/range_names.h"

namespace stepscope {
namespace {

constexpr double kBeyondRoutine = 2;  // As a multiple of what lies between most steps.
// Less than these is logging, around which a stall must not hide.
constexpr double kLeastInterludeShareOfStep = 0.1;
constexpr double kLeastCheckpointBytes = 1 << 20;
constexpr size_t kStepNamesForEachOfAModel = 8;  // A forward pass has about a third of them.

// Uploads feed the next step, so they are left out.
struct WorkLoad {
  double busy_ns = 0;
  double downloaded_bytes = 0;
};

WorkLoad load_of(const Trace& trace, const std::vector<Index>& work) {
  WorkLoad load;
  for (const Index index : work) {
    const GpuWork& item = trace.work[index];
    if (item.kind == WorkKind::kCopy) {
      const Transfer& copy = trace.transfers[item.detail];
      if (copy.direction == CopyDirection::kHostToDevice) continue;
      if (copy.direction == CopyDirection::kDeviceToHost)
        load.downloaded_bytes += static_cast<double>(std::max<int64_t>(copy.bytes, 0));
    }
    load.busy_ns += static_cast<double>(item.duration_ns());
  }
  return load;
}

// What at least half of the gaps between steps have. One gap alone shows no routine.
double routine_of(std::span<const WorkLoad> gaps, double WorkLoad::* amount) {
  if (gaps.size() < 2) return 0;
  std::vector<double> amounts;
  for (const WorkLoad& gap : gaps) amounts.push_back(gap.*amount);
  const auto lower_middle = amounts.begin() + (std::ssize(amounts) - 1) / 2;
  std::ranges::nth_element(amounts, lower_middle);
  return *lower_middle;
}

// Whether one such range takes half of the host's time before that step.
bool gap_is_filled_by(const Trace& trace, std::span<const Step> steps, size_t step,
                      const auto& is_meant) {
  const TimeSpan gap{steps[step - 1].host_end_ns, steps[step].host_start_ns};
  for (auto range = std::ranges::lower_bound(trace.ranges, gap.start_ns, {}, &Range::start_ns);
       range != trace.ranges.end() && range->start_ns < gap.end_ns; ++range) {
    if (trace.pid_of(*range) == steps[step].pid && range->end_ns <= gap.end_ns &&
        2 * range->duration_ns() >= gap.duration_ns() && is_meant(*range))
      return true;
  }
  return false;
}

size_t kernel_names_in(const Trace& trace, const std::vector<Index>& work) {
  std::set<StringId> names;
  for (const Index index : work) {
    if (trace.work[index].is_kernel()) names.insert(trace.config_of(trace.work[index]).name);
  }
  return names.size();
}

// An evaluation runs the model. Averaging weights or logging their norms takes only a few kernels.
bool may_run_the_model(const Trace& trace, const std::vector<Index>& work, size_t names_of_a_step) {
  const auto is_whole_graph = [&](Index index) {
    return trace.work[index].kind == WorkKind::kGraph;
  };
  return names_of_a_step <= 2 || std::ranges::any_of(work, is_whole_graph) ||
         kernel_names_in(trace, work) >=
             std::max<size_t>(2, names_of_a_step / kStepNamesForEachOfAModel);
}

void mark_interludes_by_work(const Trace& trace, std::span<const Step> steps,
                             std::span<const std::vector<Index>> work_before,
                             std::vector<bool>& follows_interlude) {
  if (std::ranges::all_of(work_before, &std::vector<Index>::empty)) return;
  std::vector<double> own_busy_ns;
  std::vector<WorkLoad> gaps;
  for (size_t step = 1; step < steps.size(); ++step) {
    own_busy_ns.push_back(load_of(trace, steps[step].work).busy_ns);
    gaps.push_back(load_of(trace, work_before[step]));
  }
  const double step_busy_ns = median(own_busy_ns);
  double routine_ns = routine_of(gaps, &WorkLoad::busy_ns);
  if (routine_ns > step_busy_ns) routine_ns = 0;
  const double routine_bytes = routine_of(gaps, &WorkLoad::downloaded_bytes);
  const auto has_more_work = [&](const WorkLoad& gap) {
    return gap.busy_ns > kBeyondRoutine * routine_ns + kLeastInterludeShareOfStep * step_busy_ns;
  };
  const bool recurs = std::cmp_greater_equal(std::ranges::count_if(gaps, has_more_work),
                                             kFewestRecurringInterludes);
  const size_t names_of_a_step = kernel_names_in(trace, steps[steps.size() / 2].work);
  for (size_t step = 1; step < steps.size(); ++step) {
    const WorkLoad& gap = gaps[step - 1];
    const bool fills_its_gap =
        2 * gap.busy_ns >= static_cast<double>(steps[step].start_ns - steps[step - 1].end_ns);
    follows_interlude[step] =
        gap.downloaded_bytes > kBeyondRoutine * routine_bytes + kLeastCheckpointBytes ||
        (has_more_work(gap) && ((fills_its_gap && !recurs) ||
                                may_run_the_model(trace, work_before[step], names_of_a_step)));
  }
}

// A checkpoint of what the host holds already launches nothing, and only its name tells.
void mark_interludes_by_name(const Trace& trace, std::span<const Step> steps,
                             std::vector<bool>& follows_interlude) {
  std::vector<size_t> named;
  for (size_t step = 1; step < steps.size(); ++step) {
    if (gap_is_filled_by(trace, steps, step,
                         [&](const Range& range) { return names_an_interlude(trace, range); }))
      named.push_back(step);
  }
  if (2 * named.size() > steps.size()) return;
  for (const size_t step : named) follows_interlude[step] = true;
}

// A server schedules ahead, so its first traced step may queue behind one that the trace lacks.
int64_t end_of_untraced_step_ns(const Trace& trace, const Step& first) {
  constexpr double kLeastShareWaited = 0.1;
  constexpr double kMostShareDoneBefore = 0.01;
  std::vector<Index> by_start = first.work;
  std::ranges::sort(by_start);
  double left_ns = kMostShareDoneBefore * load_of(trace, by_start).busy_ns;
  int64_t free_ns = first.start_ns;
  for (const Index index : by_start) {
    const GpuWork& item = trace.work[index];
    if (item.call == kNoIndex || left_ns < 0) break;
    const int64_t waited_ns = item.start_ns - std::max(free_ns, trace.calls[item.call].end_ns);
    if (static_cast<double>(waited_ns) > kLeastShareWaited * first.wall_ns()) return item.start_ns;
    free_ns = std::max(free_ns, item.end_ns);
    left_ns -= static_cast<double>(item.duration_ns());
  }
  return first.start_ns;
}

void set_wall_times(const Trace& trace, const Members& startup, std::span<Step> steps) {
  int64_t previous_end_ns = std::numeric_limits<int64_t>::min();
  for (Step& step : steps) {
    step.start_ns = std::max(step.host_start_ns, previous_end_ns);
    step.end_ns = std::max(step.start_ns, step.host_end_ns);
    for (const Index item : step.work) step.end_ns = std::max(step.end_ns, trace.work[item].end_ns);
    previous_end_ns = step.end_ns;
  }
  Step& first = steps.front();
  if (first.label.requests && startup.work.empty())
    first.start_ns = end_of_untraced_step_ns(trace, first);
  for (const Index index : startup.work) {
    const GpuWork& item = trace.work[index];
    // What outlasts the step ran beside it, and did not hold it up.
    if (trace.pid_of(item) == first.pid && item.end_ns < first.end_ns)
      first.start_ns = std::max(first.start_ns, item.end_ns);
  }
}

// The interlude's work may still run when the step's marker starts, and may even run beside it.
int64_t end_of_interlude_ns(const Trace& trace, const Step& step, const std::vector<Index>& work,
                            int64_t usual_gap_ns) {
  int64_t own_work_start_ns = step.end_ns;
  for (const Index item : step.work)
    own_work_start_ns = std::min(own_work_start_ns, trace.work[item].start_ns);
  int64_t end_ns = step.start_ns - usual_gap_ns;
  for (const Index item : work)
    end_ns = std::max(end_ns, std::min(trace.work[item].end_ns, own_work_start_ns));
  return end_ns;
}

// A server that has nothing left to decode waits for its next request, which is no cost of the
// step that serves it. Had any request gone on, the next decode would have more than came here.
bool follows_wait_for_requests(const Trace& trace, std::span<const Step> steps, size_t at) {
  if (steps[at].label.kind != StepKind::kPrefill || !steps[at].label.requests) return false;
  const auto holds_the_host = [&](const Range& range) {
    return stall_cause_named(trace.strings[range.name]) <= StallCause::kCollectingGarbage;
  };
  if (gap_is_filled_by(trace, steps, at, holds_the_host)) return false;
  constexpr size_t kMostPrefillsInARow = 64;
  int64_t requests = 0;
  const size_t end = std::min(steps.size(), at + kMostPrefillsInARow);
  for (; at < end && steps[at].label.kind == StepKind::kPrefill; ++at)
    requests += steps[at].label.requests.value_or(0);
  return at == end || steps[at].label.requests <= requests;
}

bool was_traced(const Trace& trace, int64_t pid, TimeSpan span) {
  return std::ranges::none_of(trace.gaps, [&](const Gap& gap) {
    return (gap.pid == pid || gap.pid == 0) && overlap_ns(gap, span) > 0;
  });
}

}  // namespace

void set_step_times(const Trace& trace, const Members& startup, std::span<Step> steps,
                    std::span<const std::vector<Index>> work_before) {
  set_wall_times(trace, startup, steps);
  std::vector<bool> follows_interlude(steps.size());
  mark_interludes_by_work(trace, steps, work_before, follows_interlude);
  mark_interludes_by_name(trace, steps, follows_interlude);

  std::vector<int64_t> usual_gaps_ns;
  for (size_t at = 1; at < steps.size(); ++at) {
    if (!follows_interlude[at]) usual_gaps_ns.push_back(steps[at].start_ns - steps[at - 1].end_ns);
  }
  const auto usual_gap_ns = static_cast<int64_t>(median(usual_gaps_ns));
  for (size_t at = 0; at < steps.size(); ++at) {
    Step& step = steps[at];
    step.cycle_start_ns = step.start_ns;
    if (at == 0 || !was_traced(trace, step.pid, {steps[at - 1].end_ns, step.start_ns})) continue;
    step.cycle_start_ns = steps[at - 1].end_ns;
    if (!follows_interlude[at] && follows_wait_for_requests(trace, steps, at)) {
      step.cycle_start_ns = std::max(step.cycle_start_ns, step.start_ns - usual_gap_ns);
    }
    if (!follows_interlude[at]) continue;
    step.apart_ns = std::max<int64_t>(
        end_of_interlude_ns(trace, step, work_before[at], usual_gap_ns) - step.cycle_start_ns, 0);
    step.cycle_start_ns += step.apart_ns;
  }
}

}  // namespace stepscope
