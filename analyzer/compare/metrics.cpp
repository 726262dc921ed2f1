#include "compare/metrics.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stepscope {
namespace {

constexpr Threshold kDefaultKernelThreshold{0.01};
constexpr Threshold kDefaultTimeThreshold{0.02};
// An interval wider than both of these is too wide for "same".
constexpr double kWidestInterval = 0.1;
constexpr double kWidestIntervalInFloors = 3;
// Nor is a change this large "same", though the noise may explain it.
constexpr double kLargestSameChange = 0.2;
// One step cannot show that a count is constant.
constexpr int64_t kFewestStepsForCounts = 2;

std::optional<Threshold> given_threshold(Metric metric, const CompareOptions& options) {
  auto found = options.thresholds.find(metric);
  if (found == options.thresholds.end() && is_kernel_time(metric)) {
    found = std::ranges::find_if(options.thresholds,
                                 [](const auto& entry) { return is_kernel_time(entry.first); });
  }
  return found == options.thresholds.end() ? std::nullopt : std::optional(found->second);
}

Threshold default_threshold(Metric metric) {
  if (info_of(metric).unit != MetricUnit::kNanoseconds) return {0};
  return is_kernel_time(metric) ? kDefaultKernelThreshold : kDefaultTimeThreshold;
}

void judge(MetricComparison& row, const Difference& difference, const CompareOptions& options) {
  const std::optional<Threshold> given = given_threshold(row.metric, options);
  const double usual = default_threshold(row.metric).at(difference.base);
  row.difference = difference;
  row.threshold = given ? given->at(difference.base) : usual;

  const bool decides = is_kernel_time(row.metric) || row.metric == Metric::kWallNs || given;
  const bool is_blind =
      decides && difference.margin > std::max({kWidestInterval * difference.base, row.threshold,
                                               kWidestIntervalInFloors * row.noise_floor});
  const bool is_in_doubt = given
                               ? difference.delta > row.threshold
                               : std::abs(difference.delta) > kLargestSameChange * difference.base;
  if (difference.is_clear() && difference.delta > row.threshold) {
    row.verdict = Verdict::kRegressed;
  } else if (difference.is_clear() && -difference.delta > std::min(row.threshold, usual)) {
    row.verdict = Verdict::kImproved;
  } else if (is_blind || is_in_doubt) {
    row.verdict = Verdict::kInconclusive;
  } else {
    row.verdict = Verdict::kSame;
  }
}

// Empty if any run cannot give the metric.
std::vector<Measured> measurements_of(std::span<const RunSummary> runs, Metric metric) {
  std::vector<Measured> measured;
  for (const RunSummary& run : runs) {
    const MetricSeries* series = run.series(metric);
    if (!series) return {};
    measured.push_back({series->median, series->samples});
  }
  return measured;
}

bool is_constant_in(std::span<const RunSummary> runs, Metric metric) {
  return std::ranges::all_of(runs, [&](const RunSummary& run) {
    return run.series(metric)->is_constant() &&
           run.series(metric)->median == runs.front().series(metric)->median;
  });
}

template <typename Test>
bool any_run(const Runs& runs, Test test) {
  return std::ranges::any_of(runs.base, test) || std::ranges::any_of(runs.candidate, test);
}

bool can_be_judged(const MetricComparison& row, const Runs& runs) {
  const bool counts_kernels = row.metric == Metric::kKernels || row.metric == Metric::kKernelNs ||
                              row.metric == Metric::kComputeNs;
  const int64_t steps = std::min(steady_steps_of(runs.base), steady_steps_of(runs.candidate));
  return steps >= (row.exact ? kFewestStepsForCounts : kFewestSteps) &&
         (have_one_tool(runs) || !info_of(row.metric).follows_host) &&
         !any_run(runs, [&](const RunSummary& run) {
           return !run.damage.empty() || (counts_kernels && run.has_whole_graphs);
         });
}

// The wait grows from step to step as the queue fills, which widens its interval. But a queue is
// either full in most steps or never.
void judge_spin_wait_by_presence(MetricComparison& row, const Runs& runs,
                                 const CompareOptions& options) {
  const Which spinning = row.delta() > 0 ? Which::kCandidate : Which::kBase;
  const auto is_long = [](const RunSummary& run) {
    return run.series(Metric::kSpinWaitNs)->median >
           kNoticeableSpinShare * run.series(Metric::kWallNs)->median;
  };
  const auto is_absent = [](const RunSummary& run) {
    return run.series(Metric::kSpinWaitNs)->max == 0;
  };
  if (!std::ranges::all_of(runs[spinning], is_long) ||
      !std::ranges::all_of(runs[other(spinning)], is_absent))
    return;
  if (spinning == Which::kBase) {
    row.verdict = Verdict::kImproved;
  } else if (row.delta() > row.threshold && !options.noise.contains(row.metric)) {
    row.verdict = Verdict::kRegressed;
  }
}

MetricComparison compare_metric(Metric metric, const Runs& runs, const CompareOptions& options) {
  MetricComparison row{.metric = metric};
  Sides<std::vector<Measured>> measured;
  for (const Which side : kBothSides) {
    measured[side] = measurements_of(runs[side], metric);
    if (!measured[side].empty()) {
      row.value[side] = estimate_over_runs(measured[side], Centre::kMedian, 0).value;
    }
  }
  if (!row.value.base || !row.value.candidate) return row;
  row.exact = info_of(metric).unit != MetricUnit::kNanoseconds &&
              is_constant_in(runs.base, metric) && is_constant_in(runs.candidate, metric);
  if (!can_be_judged(row, runs)) return row;
  row.noise_floor = row.exact ? 0 : noise_floor_of(metric, runs, options);
  judge(row,
        difference_of(measured.base, measured.candidate,
                      {Centre::kMedian, row.noise_floor, options.false_alarm_rate}),
        options);
  if (metric == Metric::kSpinWaitNs) judge_spin_wait_by_presence(row, runs, options);
  return row;
}

using Weights = Sides<std::map<Index, double>>;

// How often each kernel runs for one call of the base's costliest, so that a kernel that only sets
// things up counts for little. The runs may differ in length, so a pair shares the base's weight.
Weights weights_by_calls(const Sides<Side>& sides, const Pairing& pairing) {
  Sides<double> paired_work;
  for (const Sides<Index>& pair : pairing.pairs) {
    if (pair.base == kNoIndex || pair.candidate == kNoIndex) continue;
    for (const Which side : kBothSides) {
      paired_work[side] += sides[side].calls_in_run[pair[side]] * sides.base.kernels[pair.base].ns;
    }
  }
  Sides<double> unit{sides.base.calls_in_run.front(), sides.candidate.calls_in_run.front()};
  if (paired_work.base > 0) unit.candidate = unit.base * paired_work.candidate / paired_work.base;
  Weights weights;
  for (const Sides<Index>& pair : pairing.pairs) {
    const Which source = pair.base != kNoIndex ? Which::kBase : Which::kCandidate;
    for (const Which side : kBothSides) {
      if (pair[side] == kNoIndex) continue;
      weights[side][pair[side]] = sides[source].calls_in_run[pair[source]] / unit[source];
    }
  }
  return weights;
}

void compare_sum(MetricComparison& row, const Sides<Side>& sides, const Weights& weights,
                 const CompareOptions& options) {
  Sides<std::vector<Measured>> measured;
  double unsteady_ns = 0;
  double calls = 0;
  bool is_mostly_rare = false;
  for (const Which side : kBothSides) {
    measured[side] = weighted_samples(sides[side], weights[side], Centre::kMedian);
    row.value[side] = estimate_over_runs(measured[side], Centre::kMedian, 0).value;
    double rare_ns = 0;
    double collective_ns = 0;
    for (const auto& [kernel, weight] : weights[side]) {
      const KernelFigures& figures = sides[side].kernels[kernel];
      if (std::cmp_less(sample_count(sides[side], kernel), kFewestSteps))
        rare_ns += weight * figures.ns;
      if (figures.kernel_class == KernelClass::kCollective) collective_ns += weight * figures.ns;
      calls += weight / 2;
    }
    is_mostly_rare |= rare_ns > *row.value[side] / 2;
    unsteady_ns =
        std::max(unsteady_ns, kRarelyTimedFloor * rare_ns + kCollectiveTimeFloor * collective_ns);
  }
  if (is_mostly_rare) return;
  row.noise_floor = std::hypot(kernel_time_floor_ns(*row.value.base, calls, options), unsteady_ns);
  judge(row,
        difference_of(measured.base, measured.candidate,
                      {Centre::kMedian, row.noise_floor, options.false_alarm_rate}),
        options);
}

}  // namespace

bool is_kernel_time(Metric metric) {
  return metric == Metric::kKernelNs || metric == Metric::kComputeNs ||
         metric == Metric::kWeightedNs || metric == Metric::kBudgetKernelsNs;
}

bool have_one_tool(const Runs& runs) {
  return !any_run(runs, [&](const RunSummary& run) {
    return run.capture.tool != runs.base.front().capture.tool;
  });
}

int64_t steady_steps_of(std::span<const RunSummary> runs) {
  int64_t steps = 0;
  for (const RunSummary& run : runs) steps += run.steady_steps;
  return steps;
}

std::vector<MetricComparison> compare_metrics_per_step(const Runs& runs,
                                                       const CompareOptions& options) {
  std::vector<MetricComparison> rows;
  rows.reserve(kMetrics.size());
  for (const MetricInfo& info : kMetrics)
    rows.push_back(compare_metric(info.metric, runs, options));
  return rows;
}

std::vector<MetricComparison> compare_metrics_per_call(const Sides<Side>& sides,
                                                       const Pairing& pairing,
                                                       const CompareOptions& options) {
  std::vector<MetricComparison> rows;
  rows.reserve(kMetrics.size());
  for (const MetricInfo& info : kMetrics) rows.push_back({.metric = info.metric});
  const auto row = [&](Metric metric) -> MetricComparison& {
    return rows[static_cast<size_t>(metric)];
  };

  MetricComparison& kernels = row(Metric::kKernels);
  Weights each_once;
  for (const Which side : kBothSides) {
    kernels.value[side] = static_cast<double>(sides[side].kernels.size());
    for (Index kernel = 0; kernel < sides[side].kernels.size(); ++kernel)
      each_once[side][kernel] = 1;
  }
  if (each_once.base.empty() || each_once.candidate.empty()) return rows;
  kernels.exact = true;
  judge(kernels, {*kernels.value.base, *kernels.value.candidate, *kernels.delta()}, options);

  Weights weighted = weights_by_calls(sides, pairing);
  for (const Which side : kBothSides) {
    std::erase_if(weighted[side], [&](const auto& entry) {
      return sides[side].kernels[entry.first].kernel_class == KernelClass::kCollective;
    });
  }
  compare_sum(row(Metric::kKernelNs), sides, each_once, options);
  const bool only_collectives = weighted.base.empty() || weighted.candidate.empty();
  compare_sum(row(Metric::kWeightedNs), sides, only_collectives ? each_once : weighted, options);
  return rows;
}

}  // namespace stepscope
