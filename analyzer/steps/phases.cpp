#include "steps/phases.h"

#include <algorithm>
#include <cmath>

#include "base/quantile.h"

namespace stepscope {
namespace {

// What sets a warm-up step apart.
struct StepSigns {
  double wall_ns = 0;
  double kernels = 0;
  double set_up_calls = 0;  // Allocations and module loads.
  bool lost_records = false;
};

std::vector<StepSigns> signs_of(const Trace& trace, std::span<const Step> steps) {
  std::vector<bool> loads_module(trace.calls.size());
  for (const Overhead& overhead : trace.overheads) {
    if (overhead.kind == OverheadKind::kModuleLoad && overhead.call != kNoIndex) {
      loads_module[overhead.call] = true;
    }
  }
  std::vector<StepSigns> all;
  for (const Step& step : steps) {
    StepSigns& signs = all.emplace_back(StepSigns{.wall_ns = static_cast<double>(step.wall_ns())});
    for (const Index index : step.work) {
      const GpuWork& item = trace.work[index];
      signs.kernels += item.is_kernel() || item.kind == WorkKind::kGraph ? 1 : 0;
      signs.lost_records |= !item.timed;
    }
    for (const Index index : step.calls) {
      const Call& call = trace.calls[index];
      const bool sets_up = call.kind == CallKind::kAlloc || call.kind == CallKind::kModuleLoad;
      signs.set_up_calls += sets_up || loads_module[index] ? 1 : 0;
      signs.lost_records |= call.work_missing;
    }
  }
  return all;
}

// The usual values of one sign.
class Band {
 public:
  Band(std::span<const StepSigns> steps, double StepSigns::* sign) {
    constexpr double kSigmasPerMedianDeviation = 1.4826;
    std::vector<double> values;
    for (const StepSigns& signs : steps) values.push_back(signs.*sign);
    middle = median(values);
    lowest = std::ranges::min(values);
    highest = std::ranges::max(values);
    for (double& value : values) value = std::abs(value - middle);
    sigma = kSigmasPerMedianDeviation * median(values);
  }

  double margin(double least_fraction) const {
    return std::max(4 * sigma, least_fraction * middle);
  }

  double middle = 0;
  double sigma = 0;
  double lowest = 0;
  double highest = 0;
};

bool overlaps_gap(const Trace& trace, const Step& step) {
  return std::ranges::any_of(trace.gaps, [&](const Gap& gap) {
    return gap.pid == step.pid && gap.start_ns < step.end_ns && gap.end_ns > step.host_start_ns;
  });
}

void label_partial(const Trace& trace, std::span<Step> steps, std::span<const StepSigns> signs) {
  for (size_t step = 0; step < steps.size(); ++step) {
    if (signs[step].lost_records || overlaps_gap(trace, steps[step])) {
      steps[step].phase = StepPhase::kPartial;
    }
  }
  // A marker that was left open ends with the trace.
  if (!steps.empty() && trace.quality.has("unclosed-ranges") &&
      std::ranges::none_of(
          trace.ranges,
          [&](const Range& range) { return range.end_ns > steps.back().host_end_ns; }) &&
      std::ranges::none_of(
          trace.calls, [&](const Call& call) { return call.end_ns > steps.back().host_end_ns; })) {
    steps.back().phase = StepPhase::kPartial;
  }
  // A profiler that stops mid-step closes the marker, which then looks like a short step.
  if (steps.size() < 2) return;
  const Band earlier(signs.first(steps.size() - 1), &StepSigns::kernels);
  if (signs.back().kernels < earlier.lowest - earlier.margin(0.1)) {
    steps.back().phase = StepPhase::kPartial;
  }
}

// Judges early steps against the later ones, which are taken to be settled.
size_t count_warmup(std::span<const StepSigns> signs) {
  if (signs.size() < 2) return 0;
  const size_t settled_from = std::max<size_t>(1, signs.size() / 3);
  const auto settled = signs.subspan(settled_from);
  const Band wall(settled, &StepSigns::wall_ns);
  const Band kernels(settled, &StepSigns::kernels);
  const Band set_up(settled, &StepSigns::set_up_calls);
  // A few steps say little about the spread.
  const double wall_margin_ns = wall.margin(settled.size() >= 6 ? 0.1 : 0.35);
  const double kernel_margin = kernels.highest - kernels.lowest;

  const auto other_work = [&](const StepSigns& step) {
    return step.kernels > kernels.highest + kernel_margin ||
           step.kernels < kernels.lowest - kernel_margin || step.set_up_calls > 2 * set_up.highest;
  };
  // Compiling or capturing a graph can follow a step or two that look settled.
  constexpr size_t kLatestLateStart = 10;
  size_t warmup = 0;
  for (size_t step = 0; step < std::min(settled_from, kLatestLateStart); ++step) {
    if (other_work(signs[step]) && signs[step].wall_ns > 2 * wall.highest) warmup = step + 1;
  }
  const auto first_settled = [&](double longest_wall_ns) {
    size_t step = warmup;
    while (step < signs.size() / 2 &&
           (other_work(signs[step]) || signs[step].wall_ns > longest_wall_ns))
      ++step;
    return step;
  };
  const size_t steps = first_settled(wall.middle + wall_margin_ns);
  if (steps <= std::max(kLatestLateStart, signs.size() / 10)) return steps;
  // That long a descent is the job's own drift, so judge by the steps close by.
  return first_settled(2 * Band(signs.first(steps), &StepSigns::wall_ns).middle);
}

}  // namespace

void label_phases(const Trace& trace, std::span<Step> steps) {
  const std::vector<StepSigns> signs = signs_of(trace, steps);
  label_partial(trace, steps, signs);

  std::vector<Step*> whole;
  std::vector<StepSigns> whole_signs;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (steps[step].phase == StepPhase::kPartial) continue;
    whole.push_back(&steps[step]);
    whole_signs.push_back(signs[step]);
  }
  const size_t warmup = count_warmup(whole_signs);
  for (size_t step = 0; step < warmup; ++step) whole[step]->phase = StepPhase::kWarmup;

  constexpr size_t kFewestStepsForOutliers = 5;
  if (whole.size() < warmup + kFewestStepsForOutliers) return;
  const Band wall({whole_signs.data() + warmup, whole.size() - warmup}, &StepSigns::wall_ns);
  for (size_t step = warmup; step < whole.size(); ++step) {
    whole[step]->outlier = std::abs(whole_signs[step].wall_ns - wall.middle) > wall.margin(0.15);
  }
}

}  // namespace stepscope
