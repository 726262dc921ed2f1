#include "compare/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "compare/metric_text.h"
#include "compare/metrics.h"

namespace stepscope {
namespace {

struct Ruling {
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;
};

std::string run_name(Which side, const Runs& runs) {
  return fmt::format("{} {} run", runs[side].size() > 1 ? "A" : "The", name_of(side));
}

std::string subject_of(const MetricComparison& row) {
  if (row.metric == Metric::kComputeNs) return "Kernel time outside collectives";
  if (row.metric == Metric::kWeightedNs) return "Kernel time, weighted by calls,";
  return std::string(info_of(is_kernel_time(row.metric) ? Metric::kKernelNs : row.metric).label);
}

std::optional<Ruling> unusable_runs(const Comparison& comparison, const Runs& runs) {
  Sides<bool> has_gpu_work;
  for (const Which side : kBothSides) {
    for (const RunSummary& run : runs[side]) {
      has_gpu_work[side] |= !run.kernels.empty() || run.has_whole_graphs;
      if (run.damage.empty()) continue;
      return Ruling{.reason = fmt::format("{} {}, so it cannot be judged.", run_name(side, runs),
                                          run.damage)};
    }
  }
  for (const Which side : kBothSides) {
    const bool is_needed = comparison.per_call || has_gpu_work[other(side)];
    if (is_needed && !has_gpu_work[side]) {
      return Ruling{.reason = fmt::format("{} has no kernels to compare.", run_name(side, runs))};
    }
  }
  return std::nullopt;
}

std::optional<Ruling> too_few_steps(const Comparison& comparison, const Runs& runs) {
  if (comparison.per_call) {
    if (comparison[comparison.kernel_metric].difference) return std::nullopt;
    return Ruling{.reason = fmt::format("Most of the time is in kernels that ran fewer than {} "
                                        "times, which is too few to know their noise.",
                                        kFewestSteps)};
  }
  for (const Which side : kBothSides) {
    const int64_t steps = steady_steps_of(runs[side]);
    if (steps >= kFewestSteps) continue;
    return Ruling{
        .reason = fmt::format("The {} side has {}, and a verdict needs {}.", name_of(side),
                              count_of(static_cast<double>(steps), "steady step"), kFewestSteps)};
  }
  return std::nullopt;
}

Ruling over_budget(const MetricComparison& row) {
  return {Verdict::kRegressed,
          fmt::format("{} {}, and the threshold is {}.", subject_of(row), movement_of(row),
                      format_metric(row.metric, row.threshold))};
}

Ruling unjudged(const MetricComparison& row) {
  if (!row.difference) {
    return {.reason = fmt::format("{} cannot be compared between these runs.", subject_of(row))};
  }
  return {.reason = fmt::format("{} is too noisy to judge, at {} ± {}; record more steps or runs.",
                                subject_of(row), format_metric_change(row), format_margin(row))};
}

std::string what_wall_time_adds(const MetricComparison& wall) {
  if (!wall.value.base) return "";
  if (!wall.difference) return "; step time cannot be compared";
  return wall.verdict == Verdict::kSame ? "; step time did not clearly change"
                                        : "; step time is too noisy to judge";
}

// A few unsteady kernels can make the total too noisy to show what one steady kernel clearly does.
std::optional<Ruling> by_steady_kernels(const Comparison& comparison) {
  constexpr double kNoisyInFloors = 1.5;
  const MetricComparison& total = comparison[comparison.kernel_metric];
  if (comparison.per_call || !total.difference || total.difference->delta <= 0 ||
      total.difference->margin < kNoisyInFloors * total.noise_floor) {
    return std::nullopt;
  }
  double rise_ns = 0;
  const Change* leader = nullptr;
  for (const Change& change : comparison.changes) {
    if (change.is_collective) continue;
    rise_ns += change.delta_ns;
    if (!leader && change.delta_ns > 0) leader = &change;
  }
  if (!leader || rise_ns <= std::max(total.threshold, total.noise_floor) ||
      rise_ns > total.difference->delta + total.difference->margin) {
    return std::nullopt;
  }
  return Ruling{Verdict::kRegressed,
                fmt::format("The kernels that clearly changed take {} longer ({} of kernel time), "
                            "led by {}; the total is too noisy to show it.",
                            format_duration(rise_ns),
                            format_percent(rise_ns / total.difference->base), leader->name)};
}

Ruling by_time(const Comparison& comparison, bool has_gpu_work) {
  const MetricComparison& wall = comparison[Metric::kWallNs];
  const MetricComparison& kernel = comparison[comparison.kernel_metric];
  if (wall.has_moved()) {
    const std::string_view link = kernel.verdict == wall.verdict ? "and" : "though";
    const std::string_view which =
        kernel.metric == Metric::kComputeNs ? " outside collectives" : "";
    return {wall.verdict, kernel.has_moved()
                              ? fmt::format("Step time {}, {} kernel time{} {}.", movement_of(wall),
                                            link, which, movement_of(kernel))
                              : fmt::format("Step time {}.", movement_of(wall))};
  }
  if (kernel.has_moved()) {
    return {kernel.verdict, fmt::format("{} {}{}.", subject_of(kernel), movement_of(kernel),
                                        what_wall_time_adds(wall))};
  }
  if (std::optional<Ruling> ruling = by_steady_kernels(comparison)) return *ruling;
  const MetricComparison& last_word = has_gpu_work ? kernel : wall;
  if (last_word.verdict == Verdict::kInconclusive) return unjudged(last_word);
  const bool is_within_threshold = last_word.difference->is_clear();
  return {Verdict::kSame,
          fmt::format("{} {}{}.", subject_of(last_word),
                      is_within_threshold ? movement_of(last_word) + ", within the threshold"
                                          : "is unchanged",
                      has_gpu_work ? what_wall_time_adds(wall) : "")};
}

// A pass must not read as if nothing had got worse.
std::string rises_without_budget(const Comparison& comparison, const CompareOptions& options) {
  std::vector<std::string> rises;
  for (const BehaviourChange& change : comparison.behaviour) {
    if (comparison[change.metric].delta() > 0 && !options.thresholds.contains(change.metric)) {
      rises.push_back(change.text);
    }
  }
  if (rises.empty()) return "";
  return fmt::format(" No threshold is set against {}.", listed(rises));
}

Ruling ruling_on(const Comparison& comparison, const Runs& runs, const CompareOptions& options) {
  if (std::optional<Ruling> ruling = unusable_runs(comparison, runs)) return *ruling;
  const MetricComparison* undecided = nullptr;
  for (const auto& [metric, threshold] : options.thresholds) {
    const MetricComparison& row =
        comparison[is_kernel_time(metric) ? comparison.kernel_metric : metric];
    if (row.verdict == Verdict::kRegressed && !is_kernel_time(metric)) return over_budget(row);
    if (row.verdict == Verdict::kInconclusive && !undecided) undecided = &row;
  }
  if (std::optional<Ruling> ruling = too_few_steps(comparison, runs)) return *ruling;
  const RunSummary& base = runs.base.front();
  Ruling ruling = by_time(comparison, !base.kernels.empty() || base.has_whole_graphs);
  if (undecided && ruling.verdict != Verdict::kRegressed) return unjudged(*undecided);
  const bool hides_graphs = comparison.per_call && std::ranges::any_of(kBothSides, [&](Which side) {
                              return std::ranges::any_of(runs[side], &RunSummary::has_whole_graphs);
                            });
  if (hides_graphs && ruling.verdict != Verdict::kRegressed) {
    return {.reason = "Graphs that were traced whole cannot be compared without steps."};
  }
  if (ruling.verdict == Verdict::kSame) ruling.reason += rises_without_budget(comparison, options);
  return ruling;
}

}  // namespace

void decide(Comparison& comparison, const Runs& runs, const CompareOptions& options) {
  Ruling ruling = ruling_on(comparison, runs, options);
  comparison.verdict = ruling.verdict;
  comparison.reason = std::move(ruling.reason);
}

}  // namespace stepscope
