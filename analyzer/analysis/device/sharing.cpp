#include "analysis/device/sharing.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/steps_under_study.h"
#include "model/span_set.h"

namespace stepscope {
namespace {

// A GPU gives each process turns of a millisecond or two.
constexpr int64_t kShortestTurnNs = 300'000;
constexpr int64_t kLongestTurnNs = 2'600'000;
constexpr int64_t kShortestPauseNs = 50'000;  // In which the GPU passes to the next.
// So that one late start or one slow kernel does not speak for a whole run.
constexpr int64_t kFewestRestarts = 5;
constexpr double kLeastShortKernelsNs = 50e6;
constexpr double kMostHiddenShare = 0.9;

int64_t most_other_processes(const StepsUnderStudy& studied) {
  const Trace& trace = studied.trace;
  std::map<int64_t, std::set<int64_t>> own_by_device;
  for (const GpuReading& reading : trace.gpu_readings)
    own_by_device[reading.device_id].insert(reading.pid);
  int64_t most = 0;
  for (const GpuReading& reading : trace.gpu_readings) {
    if (reading.end_ns > studied.steps.front()->cycle_start_ns &&
        reading.start_ns < studied.steps.back()->end_ns)
      most = std::max(most, reading.processes - std::ssize(own_by_device[reading.device_id]));
  }
  return most;
}

struct TimedKernel {
  TimeSpan span;
  int64_t quickest_ns = 0;

  bool is_delayed() const {
    return span.duration_ns() - quickest_ns >= std::max(kShortestTurnNs, quickest_ns / 4);
  }
  int64_t delay_ns() const { return is_delayed() ? span.duration_ns() - quickest_ns : 0; }
  // Then even its quickest run may hold the turns of others.
  bool outlasts_turn() const { return quickest_ns > kLongestTurnNs; }
};

// One launch configuration may do different amounts of work, so a kernel is held against the one at
// its place in the other steps.
std::vector<TimedKernel> timed_kernels_of(const StepsUnderStudy& studied, int64_t pid) {
  std::map<std::pair<size_t, Index>, int64_t> quickest_ns;
  std::vector<std::pair<TimeSpan, const int64_t*>> launches;
  for (const Step* step : studied.steps) {
    for (size_t place = 0; step->pid == pid && place < step->work.size(); ++place) {
      const GpuWork& item = studied.trace.work[step->work[place]];
      if (!item.is_kernel() || studied.analysis.catalog.is_collective(item)) continue;
      int64_t& ns = quickest_ns.try_emplace({place, item.detail}, INT64_MAX).first->second;
      ns = std::min(ns, item.duration_ns());
      launches.emplace_back(span_of(item), &ns);
    }
  }
  std::vector<TimedKernel> kernels;
  kernels.reserve(launches.size());
  for (const auto& [span, ns] : launches) kernels.push_back({span, *ns});
  return kernels;
}

struct WaitsForTurn {
  std::vector<TimeSpan> spans;
  double share_of_others = 0;  // Of a busy GPU.
};

// Work for a GPU that we had left idle starts late as often as the others have work, and by a turn
// for each of them.
WaitsForTurn waits_for_turn(const StepsUnderStudy& studied, int64_t pid, int64_t other_processes) {
  TimeSpan all{INT64_MAX, INT64_MIN};
  for (const Step* step : studied.steps) {
    if (step->pid == pid)
      all = {std::min(all.start_ns, step->cycle_start_ns), std::max(all.end_ns, step->end_ns)};
  }
  WaitsForTurn waits;
  int64_t restarts = 0;
  for (const IdleStretch& gap : studied.spans.idle_stretches(pid, all, kShortestPauseNs)) {
    const int64_t wait_ns = gap.causes.idle_queued;
    if (wait_ns >= kShortestTurnNs)
      waits.spans.push_back({gap.span.end_ns - wait_ns, gap.span.end_ns});
    if (gap.causes.starved_ns() < kShortestPauseNs) continue;
    ++restarts;
    if (wait_ns < kShortestTurnNs) continue;
    const auto ahead = static_cast<double>(std::min(1 + wait_ns / kLongestTurnNs, other_processes));
    waits.share_of_others += ahead / (ahead + 1);
  }
  waits.share_of_others /= static_cast<double>(std::max(restarts, kFewestRestarts));
  return waits;
}

// What shows is work that waits for a turn, and kernels that take a turn longer than they can. Long
// kernels are taken to lose the same share as those show.
std::vector<TimeSpan> delays_of(const StepsUnderStudy& studied, int64_t pid, Sharing& sharing) {
  auto [delays, share] = waits_for_turn(studied, pid, sharing.other_processes);
  const std::vector<TimedKernel> kernels = timed_kernels_of(studied, pid);
  double all_ns = 0;
  double delayed_ns = 0;
  double short_ns = 0;
  double short_delayed_ns = 0;
  double hiding_ns = 0;
  for (const TimedKernel& kernel : kernels) {
    const auto ns = static_cast<double>(kernel.span.duration_ns());
    const auto delay_ns = static_cast<double>(kernel.delay_ns());
    all_ns += ns;
    delayed_ns += delay_ns;
    if (kernel.outlasts_turn()) {
      hiding_ns += ns - delay_ns;
    } else {
      short_ns += ns;
      short_delayed_ns += delay_ns;
    }
  }
  const auto others = static_cast<double>(sharing.other_processes);
  const double share_in_short_kernels = short_delayed_ns / std::max(short_ns, kLeastShortKernelsNs);
  share = std::max(share, std::min(share_in_short_kernels, others / (others + 1)));
  const double hidden_share =
      std::clamp((share * all_ns - delayed_ns) / std::max(hiding_ns, 1.0), 0.0, kMostHiddenShare);
  for (const TimedKernel& kernel : kernels) {
    int64_t lost_ns = kernel.delay_ns();
    if (kernel.outlasts_turn())
      lost_ns +=
          std::llround(hidden_share * static_cast<double>(kernel.span.duration_ns() - lost_ns));
    sharing.extrapolated_ns += lost_ns - kernel.delay_ns();
    if (lost_ns > 0) delays.push_back({kernel.span.end_ns - lost_ns, kernel.span.end_ns});
  }
  return delays;
}

}  // namespace

Sharing find_sharing(const StepsUnderStudy& studied) {
  const Trace& trace = studied.trace;
  Sharing sharing{.is_recorded = !trace.preemptions.empty(),
                  .other_processes = most_other_processes(studied)};
  if (!sharing.is_recorded && sharing.other_processes == 0) return sharing;
  std::map<int64_t, std::vector<TimeSpan>> lists;
  for (const Preemption& turn : trace.preemptions) lists[turn.pid].push_back(span_of(turn));
  for (const Step* step : studied.steps) {
    if (!sharing.is_recorded && !lists.contains(step->pid))
      lists[step->pid] = delays_of(studied, step->pid, sharing);
  }
  for (auto& [pid, list] : lists) {
    const SpanSet away(std::move(list));
    for (const Step* step : studied.steps) {
      if (step->pid != pid) continue;
      for (const TimeSpan& span : away.inside({step->cycle_start_ns, step->end_ns})) {
        // Nothing is lost while the host has launched nothing.
        const int64_t lost_ns =
            span.duration_ns() - studied.spans.gpu_budget(pid, span).starved_ns();
        if (lost_ns <= 0) continue;
        sharing.taken[pid].push_back({span.end_ns - lost_ns, span.end_ns});
        sharing.total_ns += lost_ns;
      }
    }
  }
  return sharing;
}

}  // namespace stepscope
