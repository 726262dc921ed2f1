#include "bench/compare/calibration.h"
#include "base/quantile.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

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

RunSummary resampled_run(const RunSummary& real, size_t length, Dice& dice) {
  const size_t count = real.series(Metric::kCycleNs)->samples.size();
  std::vector<size_t> steps;
  while (steps.size() < length) {
    steps.push_back(steps.size() % kBlockSteps == 0 ? dice.below(count)
                                                    : (steps.back() + 1) % count);
  }
  RunSummary run = real;
  run.steps = run.steady_steps = std::ssize(steps);
  const bool has_sizes = !real.by_size.sizes.empty();
  // A figure of the whole run, such as its peak memory, has no steps to draw from.
  std::erase_if(run.metrics, [&](const auto& entry) {
    return has_sizes ? !real.by_size.metrics.contains(entry.first)
                     : entry.second.samples.size() != count;
  });
  if (has_sizes) run.by_size.sizes = picked(real.by_size.sizes, steps);
  for (auto& [metric, series] : run.metrics)
    series.samples = picked(has_sizes ? real.by_size.metrics.at(metric) : series.samples, steps);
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
    lengthen(run, {kKernelNs, kComputeNs, kBudgetKernelsNs, kBusyNs, kCycleNs, kWallNs}, step, ns);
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
    lengthen(run, {kIdleHostNs, kIdleNs, kCycleNs, kWallNs}, step, of_idle * idle[step]);
  }
}

void add_stalls(RunSummary& run, Stalls stalls, size_t period, Dice& dice) {
  using enum Metric;
  constexpr double kParetoShape = 1.5;
  const double step_ns = run.series(kCycleNs)->median;
  const size_t phase = dice.below(period);
  for (size_t step = 0; step < run.series(kCycleNs)->samples.size(); ++step) {
    double ns = 0;
    if (stalls == Stalls::kPeriodic && step % period == phase)
      ns = 2 * step_ns * (1 + 0.1 * dice.normal());
    if (stalls == Stalls::kHeavyTail && dice.below(10) == 0)
      ns = 0.2 * step_ns * std::pow(dice.uniform(), -1 / kParetoShape);
    lengthen(run, {kIdleHostNs, kIdleNs, kCycleNs, kWallNs}, step, ns);
  }
}

void sample_by_size(RunSummary& run) {
  const size_t steps = run.by_size.sizes.size();
  for (const auto& [metric, series] : run.metrics) run.by_size.metrics[metric] = series.samples;
  for (auto& [name, sums] : run.by_size.kernels)
    sums = {std::vector<double>(steps), std::vector<double>(steps)};
  for (const KernelSummary& kernel : run.kernels) {
    KernelSamples& sums = run.by_size.kernels.at(kernel.canonical_name);
    for (size_t step = 0; step < steps; ++step) {
      sums.calls[step] += kernel.call_samples[step];
      sums.ns[step] += kernel.ns_samples[step];
    }
  }
}

// Until here, each sample is one step's own value.
RunSummary summarized(RunSummary run) {
  if (!run.by_size.sizes.empty()) sample_by_size(run);
  const StepPattern pattern = pattern_of(run.series(Metric::kCycleNs)->samples);
  for (auto& [metric, series] : run.metrics) series = series_of(series.samples, pattern);
  for (KernelSummary& kernel : run.kernels) {
    kernel.ns = measure(kernel.ns_samples, Centre::kMean).value;
    kernel.calls = measure(kernel.call_samples, Centre::kMean).value;
  }
  return run;
}

Comparison compare_made_runs(Sides<std::vector<RunSummary>> runs) {
  for (const Which side : kBothSides) {
    for (RunSummary& run : runs[side]) run = summarized(std::move(run));
  }
  return compare(runs.base, runs.candidate);
}

// In proportion to its time.
size_t random_kernel(const std::vector<double>& kernels_ns, Dice& dice) {
  double left = dice.uniform() * std::reduce(kernels_ns.begin(), kernels_ns.end());
  size_t chosen = 0;
  for (size_t kernel = 0; kernel < kernels_ns.size() && left > 0; ++kernel) {
    if (kernels_ns[kernel] == 0) continue;
    chosen = kernel;
    left -= kernels_ns[kernel];
  }
  return chosen;
}

bool names_first(const Comparison& comparison, const RunSummary& run, size_t kernel) {
  if (comparison.changes.empty() || !comparison.changes.front().kernel) return false;
  const auto& figures = comparison.kernels[*comparison.changes.front().kernel].figures.candidate;
  if (figures && comparison.at_equal_size)
    return figures->canonical_name == run.kernels[kernel].canonical_name;
  return figures && std::ranges::count(figures->summary_kernels, kernel) > 0;
}

size_t steps_to_draw(const RunSummary& real, const CalibrationPlan& plan) {
  return plan.stalls == Stalls::kNone ? real.series(Metric::kCycleNs)->samples.size()
                                      : kMostSamples;
}

void try_a_rise(const RunSummary& real, Sides<std::vector<RunSummary>> runs, double share,
                Dice& dice, Calibration& result) {
  // By the steps that were drawn, which may lack a kernel that only some sizes of input run.
  std::vector<double> drawn_ns(real.kernels.size());
  for (const RunSummary& run : runs.candidate) {
    for (size_t kernel = 0; kernel < drawn_ns.size(); ++kernel)
      drawn_ns[kernel] += computes(run.kernels[kernel]) ? mean(run.kernels[kernel].ns_samples) : 0;
  }
  const size_t culprit = random_kernel(drawn_ns, dice);
  const double fraction = kRise * std::reduce(drawn_ns.begin(), drawn_ns.end()) / drawn_ns[culprit];
  for (RunSummary& run : runs.candidate) slow_down_kernel(run, culprit, fraction);
  const Comparison slower = compare_made_runs(std::move(runs));
  if (slower.verdict == Verdict::kRegressed) {
    result.detected += share;
    if (names_first(slower, real, culprit)) result.named_first += share;
  } else if (slower.verdict != Verdict::kInconclusive) {
    result.missed += share;
  }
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
    const size_t length = steps_to_draw(*real.base, plan);
    const size_t period = 4 + dice.below(7);
    Sides<std::vector<RunSummary>> runs;
    Sides<std::vector<RunSummary>> stalled_on_one_side;
    for (const Which side : kBothSides) {
      while (runs[side].size() < plan.runs_per_side) {
        RunSummary& run = runs[side].emplace_back(resampled_run(*real[side], length, dice));
        if (real_runs.size() == 1) offset_whole_run(run, dice);
        if (side == Which::kBase) stalled_on_one_side.base.push_back(run);
        add_stalls(run, plan.stalls, period, dice);
      }
    }
    if (plan.stalls == Stalls::kPeriodic) {
      stalled_on_one_side.candidate = runs.candidate;
      const Verdict verdict = compare_made_runs(std::move(stalled_on_one_side)).verdict;
      if (verdict == Verdict::kRegressed) result.stalls_found += share;
      if (verdict == Verdict::kSame || verdict == Verdict::kImproved) result.stalls_missed += share;
    }
    const Comparison unchanged = compare_made_runs(runs);
    if (unchanged.verdict == Verdict::kRegressed) result.false_alarms += share;
    if (unchanged.verdict == Verdict::kInconclusive) result.undecided += share;
    if (!unchanged.changes.empty()) result.false_changes += share;

    try_a_rise(*real.candidate, std::move(runs), share, dice, result);
  }
  return result;
}

}  // namespace stepscope::bench
