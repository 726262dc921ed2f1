#include "replay/excerpt.h"

#include <algorithm>
#include <cmath>

#include "base/quantile.h"
#include "model/driving_threads.h"

namespace stepscope {
namespace {

constexpr int64_t kClockSkewNs = 1'000'000;  // By which work may seem to precede its launch.

template <typename Event>
Index first_from(const std::vector<Event>& events, int64_t time_ns) {
  return static_cast<Index>(std::ranges::lower_bound(events, time_ns, {}, &Event::start_ns) -
                            events.begin());
}

TimeSpan host_span_of(const Analysis& analysis, std::span<const Step* const> steps) {
  const Step* first = steps.front();
  const bool follows_a_step = first != &analysis.whole_run &&
                              first != analysis.steps.items.data() && first[-1].pid == first->pid &&
                              first[-1].end_ns == first->cycle_start_ns;
  return {follows_a_step ? first[-1].host_end_ns
                         : std::min(first->host_start_ns, first->cycle_start_ns),
          steps.back()->host_end_ns};
}

// For each call from `first` on: the outermost call around it, or kNoIndex in another process.
std::vector<Index> outer_calls(const Trace& trace, int64_t pid, Index first, Index end) {
  std::vector<Index> outer;
  std::vector<Index> latest(trace.threads.size(), kNoIndex);
  for (Index index = first; index < end; ++index) {
    const Call& call = trace.calls[index];
    Index& around = latest[call.thread];
    if (around == kNoIndex || call.end_ns > trace.calls[around].end_ns) around = index;
    outer.push_back(trace.pid_of(call) == pid ? around : kNoIndex);
  }
  return outer;
}

// A graph that a kernel launched is a part of the host's launch before it in its stream.
Index launch_of(const GpuWork& item, Index& latest_graph_launch) {
  if (item.kind != WorkKind::kGraph) return item.call;
  if (item.call != kNoIndex) latest_graph_launch = item.call;
  return latest_graph_launch;
}

void measure_latencies(const Trace& trace, Excerpt& excerpt) {
  // For a trace that never shows them. They are about those of recent data-centre GPUs.
  constexpr int64_t kDefaultLaunchNs = 3'000;
  constexpr int64_t kDefaultGapNs = 1'500;
  constexpr int64_t kClearlyEarlierNs = 20'000;
  constexpr size_t kEnoughSamples = 1000;
  constexpr size_t kFewestSamples = 10;
  constexpr double kLeastShareBlocked = 0.9;
  std::vector<int64_t> launches_ns;
  std::vector<int64_t> gaps_ns;
  std::vector<std::optional<int64_t>> free_ns(trace.streams.size());
  double launches = 0;
  double blocked = 0;
  for (const Excerpt::Entry& entry : excerpt.entries) {
    for (const Index index : entry.work) {
      const GpuWork& item = trace.work[index];
      const std::optional<int64_t> was_free_ns = std::exchange(free_ns[item.stream], item.end_ns);
      if (entry.call == kNoIndex || !item.is_kernel() || !was_free_ns) continue;
      const Call& call = trace.calls[entry.call];
      if (call.end_ns + kClearlyEarlierNs < *was_free_ns && gaps_ns.size() < kEnoughSamples)
        gaps_ns.push_back(item.start_ns - *was_free_ns);
      if (call.kind != CallKind::kLaunch) continue;
      if (*was_free_ns < call.start_ns && launches_ns.size() < kEnoughSamples)
        launches_ns.push_back(item.start_ns - call.end_ns);
      ++launches;
      if (item.start_ns >= call.start_ns && item.end_ns <= call.end_ns) ++blocked;
    }
  }
  const auto usual = [](std::vector<int64_t>& samples_ns, int64_t default_ns) {
    return samples_ns.size() < kFewestSamples ? default_ns : std::llround(median(samples_ns));
  };
  excerpt.launches_block = blocked >= kFewestSamples && blocked >= kLeastShareBlocked * launches;
  excerpt.usual_launch_ns = usual(launches_ns, kDefaultLaunchNs);
  excerpt.usual_gap_ns = std::max<int64_t>(usual(gaps_ns, kDefaultGapNs), 0);
}

}  // namespace

Excerpt::Excerpt(const Analysis& analysis, std::span<const Step* const> consecutive)
    : steps(consecutive), pid(steps.front()->pid), on_host(host_span_of(analysis, steps)) {
  const Trace& trace = analysis.trace;
  const auto first_call = first_from(trace.calls, on_host.start_ns);
  const std::vector<Index> outer =
      outer_calls(trace, pid, first_call, first_from(trace.calls, on_host.end_ns));
  std::vector<std::pair<Index, Index>> by_call;
  std::vector<Index> without_call;
  std::vector<Index> graph_launches(trace.streams.size(), kNoIndex);
  const Index end = first_from(trace.work, steps.back()->end_ns);
  for (Index index = first_from(trace.work, on_host.start_ns - kClockSkewNs); index < end;
       ++index) {
    const GpuWork& item = trace.work[index];
    if (!item.timed || trace.pid_of(item) != pid) continue;
    const Index call = launch_of(item, graph_launches[item.stream]);
    if (call == kNoIndex && item.start_ns >= steps.front()->cycle_start_ns) {
      without_call.push_back(index);
    } else if (call == kNoIndex || call < first_call) {
      earlier_work.push_back(index);
    } else if (call - first_call < outer.size()) {
      by_call.emplace_back(outer[call - first_call], index);
    }
  }
  if (!std::ranges::is_sorted(by_call)) std::ranges::sort(by_call);
  for (const auto& [call, index] : by_call) work_.push_back(index);
  work_.insert(work_.end(), without_call.begin(), without_call.end());

  std::vector<bool> takes_part(trace.threads.size());
  for (const Index index : outer) {
    if (index == kNoIndex) continue;
    const Call& call = trace.calls[index];
    has_syncs = has_syncs || call.kind == CallKind::kSync;
    if (enqueues_work(call.kind) || call.kind == CallKind::kSync) takes_part[call.thread] = true;
  }
  size_t next = 0;
  for (Index index = first_call; index < first_call + outer.size(); ++index) {
    const size_t first = next;
    while (next < by_call.size() && by_call[next].first == index) ++next;
    const Call& call = trace.calls[index];
    if (outer[index - first_call] == index && (takes_part[call.thread] || next > first))
      entries.push_back({index, call.start_ns, std::span(work_).subspan(first, next - first)});
  }
  const auto with_calls = std::ssize(entries);
  for (next = by_call.size(); next < work_.size(); ++next)
    entries.push_back(
        {kNoIndex, trace.work[work_[next]].start_ns, std::span(work_).subspan(next, 1)});
  std::ranges::inplace_merge(entries, entries.begin() + with_calls, {}, &Entry::start_ns);
  measure_latencies(trace, *this);
}

}  // namespace stepscope
