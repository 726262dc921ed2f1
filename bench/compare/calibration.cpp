#include "bench/compare/calibration.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "base/quantile.h"

namespace stepscope::bench {
namespace {

constexpr double kRise = 0.03;
constexpr size_t kBlockSteps = 3;
// Standard deviations between identical runs of eager BERT on an H200.
constexpr double kKernelTimeBetweenRuns = 0.002;
constexpr double kIdleTimeBetweenRuns = 0.06;

// The standard's distributions differ between libraries, and its engines do not.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 0x1p32; }
  size_t below(size_t end) { return engine_() % end; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937 engine_;
};

std::vector<double> picked(const std::vector<double>& samples, const std::vector<size_t>& steps) {
  std::vector<double> values;
  values.reserve(steps.size());
  for (const size_t step : steps) values.push_back(samples[step]);
  return values;
}

RunSummary resampled_run(const RunSummary& real, Dice& dice) {
  const size_t count = real.series(Metric::kWallNs)->samples.size();
  std::vector<size_t> steps;
  while (steps.size() < count) {
    steps.push_back(steps.size() % kBlockSteps == 0 ? dice.below(count)
                                                    : (steps.back() + 1) % count);
  }
  RunSummary run = real;
  for (auto& [metric, series] : run.metrics) series.samples = picked(series.samples, steps);
  for (KernelSummary& kernel : run.kernels) {
    kernel.call_samples = picked(kernel.call_samples, steps);
    kernel.ns_samples = picked(kernel.ns_samples, steps);
  }
  return run;
}

void lengthen(RunSummary& run, std::initializer_list<Metric> metrics, size_t step, double ns) {
  for (const Metric metric : metrics) run.metrics[metric].samples[step] += ns;
}

void slow_down_kernel(RunSummary& run, size_t kernel, double fraction) {
  using enum Metric;
  std::vector<double>& samples = run.kernels[kernel].ns_samples;
  for (size_t step = 0; step < samples.size(); ++step) {
    const double ns = fraction * samples[step];
    samples[step] += ns;
    lengthen(run, {kKernelNs, kComputeNs, kBudgetKernelsNs, kBusyNs, kWallNs}, step, ns);
  }
}

bool computes(const KernelSummary& kernel) {
  return kernel.kernel_class != KernelClass::kCollective;
}

void offset_whole_run(RunSummary& run, Dice& dice) {
  using enum Metric;
  const double of_kernels = kKernelTimeBetweenRuns * dice.normal();
  for (size_t kernel = 0; kernel < run.kernels.size(); ++kernel) {
    if (computes(run.kernels[kernel])) slow_down_kernel(run, kernel, of_kernels);
  }
  const double of_idle = kIdleTimeBetweenRuns * dice.normal();
  const std::vector<double> idle = run.metrics[kIdleHostNs].samples;
  for (size_t step = 0; step < idle.size(); ++step) {
    lengthen(run, {kIdleHostNs, kIdleNs, kWallNs}, step, of_idle * idle[step]);
  }
}

void work_out_centres(RunSummary& run) {
  for (auto& [metric, series] : run.metrics) {
    series.median = median(series.samples);
    series.min = std::ranges::min(series.samples);
    series.max = std::ranges::max(series.samples);
  }
  for (KernelSummary& kernel : run.kernels) {
    kernel.ns = measure(kernel.ns_samples, Centre::kMean).value;
    kernel.calls = measure(kernel.call_samples, Centre::kMean).value;
  }
}

// In proportion to its time.
size_t random_kernel(const RunSummary& run, Dice& dice) {
  double left = dice.uniform() * run.series(Metric::kComputeNs)->mean;
  size_t chosen = 0;
  for (size_t kernel = 0; kernel < run.kernels.size() && left > 0; ++kernel) {
    if (!computes(run.kernels[kernel])) continue;
    chosen = kernel;
    left -= run.kernels[kernel].ns;
  }
  return chosen;
}

bool names_first(const Comparison& comparison, size_t kernel) {
  if (comparison.changes.empty() || !comparison.changes.front().kernel) return false;
  const auto& figures = comparison.kernels[*comparison.changes.front().kernel].figures.candidate;
  return figures && std::ranges::count(figures->summary_kernels, kernel) > 0;
}

}  // namespace

Calibration calibrate(std::span<const RunSummary> real_runs, const CalibrationPlan& plan) {
  Dice dice(plan.seed);
  const double share = 1.0 / plan.trials;
  Calibration result;
  for (int trial = 0; trial < plan.trials; ++trial) {
    const size_t first = dice.below(real_runs.size());
    const Sides<const RunSummary*> real{&real_runs[first],
                                        &real_runs[(first + 1) % real_runs.size()]};
    Sides<std::vector<RunSummary>> runs;
    for (const Which side : kBothSides) {
      while (runs[side].size() < plan.runs_per_side) {
        RunSummary& run = runs[side].emplace_back(resampled_run(*real[side], dice));
        if (real_runs.size() == 1) offset_whole_run(run, dice);
        work_out_centres(run);
      }
    }
    const Comparison unchanged = compare(runs.base, runs.candidate);
    if (unchanged.verdict == Verdict::kRegressed) result.false_alarms += share;
    if (unchanged.verdict == Verdict::kInconclusive) result.undecided += share;
    if (!unchanged.changes.empty()) result.false_changes += share;

    const size_t culprit = random_kernel(*real.candidate, dice);
    const double fraction = kRise * real.candidate->series(Metric::kComputeNs)->mean /
                            real.candidate->kernels[culprit].ns;
    for (RunSummary& run : runs.candidate) {
      slow_down_kernel(run, culprit, fraction);
      work_out_centres(run);
    }
    const Comparison slower = compare(runs.base, runs.candidate);
    if (slower.verdict == Verdict::kRegressed) {
      result.detected += share;
      if (names_first(slower, culprit)) result.named_first += share;
    } else if (slower.verdict != Verdict::kInconclusive) {
      result.missed += share;
    }
  }
  return result;
}

}  // namespace stepscope::bench
