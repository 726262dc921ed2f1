#include "replay/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/quantile.h"
#include "base/units.h"
#include "replay/build_graph.h"
#include "replay/edge_times.h"

namespace stepscope {
namespace {

// Each finding takes several replays, so a long trace is sampled.
constexpr size_t kWorkAlwaysReplayed = 16'000;
constexpr size_t kWorkForEachReplayed = 32;

ProgramChange cut_of_pauses(const StepsUnderStudy& studied) {
  std::map<int64_t, std::vector<TimeSpan>> lists;
  for (const Step* step : studied.steps) {
    for (const TimeSpan& pause : step->pauses) lists[step->pid].push_back(pause);
  }
  return lists.empty() ? ProgramChange() : cutting(std::move(lists));
}

}  // namespace

Replay::Replay(const StepsUnderStudy& studied, Extent extent)
    : analysis_(&studied.analysis), without_pauses_(cut_of_pauses(studied)) {
  if (analysis_->overview.bound == Bound::kUnknown) {
    flaw_ = "the trace has no timed GPU work";
    return;
  }
  const size_t most_work =
      extent == Extent::kEveryStep
          ? 2 * (studied.trace.work.size() + studied.steps.size())
          : std::max(kWorkAlwaysReplayed, studied.trace.work.size() / kWorkForEachReplayed);
  double measured_sum_ns = 0;
  for (const Block& block : blocks_of(studied, most_work)) {
    for (const std::vector<const Step*>& steps : block.steps)
      steps_.insert(steps_.end(), steps.begin(), steps.end());
    Part& part = parts_.emplace_back(build_graph(*analysis_, block), block.weight);
    part.unchanged = spans_of(
        part.graph, node_times(part.graph, edge_times(*analysis_, part.graph, without_pauses_)));
    for (const Spans& spans : part.unchanged)
      replayed_ns_ += part.weight * static_cast<double>(spans.ns);
    for (const ReplayedProcess& process : part.graph.processes)
      measured_sum_ns += part.weight * static_cast<double>(process.measured_ns);
  }
  to_step_ns_ = measured_ns() / std::max(measured_sum_ns, 1.0);
  replayed_ns_ *= to_step_ns_;
  if (std::abs(replayed_ns_ - measured_ns()) > kReplayTolerance * measured_ns()) {
    flaw_ = fmt::format("a replay of the trace gives {} where {} was measured",
                        format_duration(replayed_ns_), format_duration(measured_ns()));
  } else if (!analysis_->coverage.calls &&
             saving_ns({.closes_long_gaps = true}) > kReplayTolerance * measured_ns()) {
    flaw_ = "the trace has no host calls to show why the GPU idles";
  } else if (analysis_->overview.bound == Bound::kUnclear &&
             analysis_->overview.counts.graph_launches == 0) {
    // Within graphs, such waits are kernels that the tool left out, and their time holds.
    flaw_ = "the trace does not show what the launched work waits for";
  } else if (analysis_->overview.gpu.unobserved > 0) {
    flaw_ = "tracing was off for a part of the time";
  }
}

std::vector<int64_t> Replay::node_times(const ReplayGraph& graph,
                                        const std::vector<int64_t>& edges_ns,
                                        const std::vector<int64_t>& leads_ns) {
  std::vector<int64_t> nodes_ns(graph.measured_ns.size(), kNoEdgeNs);
  for (size_t at = 0; at < graph.processes.size(); ++at) {
    const ReplayedProcess& process = graph.processes[at];
    nodes_ns[process.gpu_start] = graph.measured_ns[process.gpu_start];
    nodes_ns[process.host_start] =
        graph.measured_ns[process.host_start] - (leads_ns.empty() ? 0 : leads_ns[at]);
  }
  for (size_t at = 0; at < edges_ns.size(); ++at) {
    const Edge& edge = graph.edges[at];
    if (edges_ns[at] != kNoEdgeNs)
      nodes_ns[edge.to] = std::max(nodes_ns[edge.to], nodes_ns[edge.from] + edges_ns[at]);
  }
  return nodes_ns;
}

std::vector<Replay::Spans> Replay::spans_of(const ReplayGraph& graph,
                                            const std::vector<int64_t>& nodes_ns) {
  std::vector<Spans> spans;
  spans.reserve(graph.processes.size());
  for (const ReplayedProcess& process : graph.processes) {
    spans.push_back({nodes_ns[process.host_end] - nodes_ns[process.host_start],
                     nodes_ns[process.end] - nodes_ns[process.gpu_start]});
  }
  return spans;
}

// A change alters how far the host is ahead of the GPU when the steps end. In a long run that holds
// for their start too, so they are replayed once more from there.
double Replay::total_ns(const Part& part, const ProgramChange& change) const {
  const ReplayGraph& graph = part.graph;
  const std::vector<int64_t> edges_ns = edge_times(*analysis_, graph, change);
  std::vector<Spans> changed = spans_of(graph, node_times(graph, edges_ns));
  std::vector<int64_t> leads_ns;
  for (size_t at = 0; at < changed.size(); ++at) {
    const Spans& before = part.unchanged[at];
    // The host starts no less far ahead than it ends, unless it did so in the trace.
    const int64_t gained_ns = changed[at].ns - changed[at].host_ns;
    leads_ns.push_back(
        std::max(gained_ns - (before.ns - before.host_ns), std::min<int64_t>(gained_ns, 0)));
  }
  const bool loops = !analysis_->steps.items.empty();
  if (loops && std::ranges::any_of(leads_ns, [](int64_t ns) { return ns != 0; }))
    changed = spans_of(graph, node_times(graph, edges_ns, leads_ns));
  std::vector<double> times_ns;
  for (size_t at = 0; at < changed.size(); ++at) {
    const Spans& before = part.unchanged[at];
    // A lead that is being used up does not last, so the host's pace is a limit too.
    const int64_t host_ns = changed[at].host_ns - std::max<int64_t>(before.host_ns - before.ns, 0);
    const int64_t link_ns = change.overlaps_communication ? graph.processes[at].collective_ns : 0;
    times_ns.push_back(
        static_cast<double>(std::max({changed[at].ns, host_ns, std::min(link_ns, before.ns)})));
  }
  if (are_ranks_ && graph.collectives.empty() && !change.aligns_ranks) {
    double before_ns = 0;
    for (const Spans& spans : part.unchanged) before_ns += static_cast<double>(spans.ns);
    const int64_t slowest_ns = std::ranges::max(part.unchanged, {}, &Spans::ns).ns;
    return before_ns * std::ranges::max(times_ns) /
           static_cast<double>(std::max<int64_t>(slowest_ns, 1));
  }
  // The late ranks are to become like those that wait for them.
  constexpr double kRankThatWaits = 0.25;
  return static_cast<double>(times_ns.size()) *
         (change.aligns_ranks ? quantile(times_ns, kRankThatWaits) : mean(times_ns));
}

double Replay::predict_ns(const ProgramChange& change) const {
  const ProgramChange whole = both(without_pauses_, change);
  double sum_ns = 0;
  for (const Part& part : parts_) sum_ns += part.weight * total_ns(part, whole);
  return sum_ns * to_step_ns_;
}

std::optional<int64_t> Replay::untraced_ns() const {
  const Trace& trace = analysis_->trace;
  if (!flaw_.empty() || !trace.capture.tracing_cost || !analysis_->coverage.calls) return {};
  return std::llround(measured_ns() - std::max(saving_ns({.is_untraced = true}), 0.0));
}

void Replay::walk_critical_path(const std::function<void(const PathEdge&)>& visit) const {
  for (const Part& part : parts_) {
    const ReplayGraph& graph = part.graph;
    const std::vector<int64_t> edges_ns = edge_times(*analysis_, graph, without_pauses_);
    const std::vector<int64_t> nodes_ns = node_times(graph, edges_ns);
    std::vector<Index> holds_up(nodes_ns.size(), kNoIndex);
    for (Index at = 0; at < edges_ns.size(); ++at) {
      const Edge& edge = graph.edges[at];
      if (nodes_ns[edge.from] + edges_ns[at] == nodes_ns[edge.to] && holds_up[edge.to] == kNoIndex)
        holds_up[edge.to] = at;
    }
    for (const ReplayedProcess& process : graph.processes) {
      int64_t left_ns = nodes_ns[process.end] - nodes_ns[process.gpu_start];
      int64_t overlap_ns = 0;  // A kernel may start before its launch returns.
      for (Index at = holds_up[process.end]; at != kNoIndex && left_ns > 0;
           at = holds_up[graph.edges[at].from]) {
        const Edge& edge = graph.edges[at];
        const int64_t ns = std::clamp<int64_t>(edges_ns[at] - overlap_ns, 0, left_ns);
        overlap_ns = std::max<int64_t>(overlap_ns - edges_ns[at], 0);
        left_ns -= ns;
        visit({edge, graph.pid_of(edge), graph.span_of(edge),
               static_cast<double>(ns) * part.weight * to_step_ns_});
      }
    }
  }
}

}  // namespace stepscope
