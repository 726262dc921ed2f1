#include "compare/verdict/gpu_conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/units.h"

namespace stepscope {
namespace {

constexpr double kLeastClockChange = 0.02;
constexpr double kLeastSharingChange = 0.02;  // Of the step.
constexpr double kLeewayOfClock = 1.2;
constexpr double kLeewayOfSharing = 2;  // Its time is often an estimate from a few steps.

struct Conditions {
  Sides<double> clock_mhz;
  Sides<double> shared_ns;
  double slowdown = 0;  // Of a kernel that follows the clock.
  bool differ_in_sharing = false;
};

Conditions conditions_of(const Runs& runs) {
  Conditions conditions;
  bool knows_clocks = runs.base.front().device == runs.candidate.front().device;
  for (const Which side : kBothSides) {
    const auto count = static_cast<double>(runs[side].size());
    for (const RunSummary& run : runs[side]) {
      knows_clocks = knows_clocks && run.sm_clock_mhz > 0;
      conditions.clock_mhz[side] += static_cast<double>(run.sm_clock_mhz) / count;
      conditions.shared_ns[side] += static_cast<double>(run.shared_ns) / count;
    }
  }
  const double slowdown =
      knows_clocks ? conditions.clock_mhz.base / conditions.clock_mhz.candidate - 1 : 0;
  if (std::abs(slowdown) >= kLeastClockChange) conditions.slowdown = slowdown;
  const MetricSeries* step = runs.base.front().series(Metric::kCycleNs);
  conditions.differ_in_sharing =
      step && std::abs(conditions.shared_ns.candidate - conditions.shared_ns.base) >
                  kLeastSharingChange * step->mean;
  return conditions;
}

}  // namespace

std::string contrast_in_gpus(const Runs& runs) {
  const Conditions conditions = conditions_of(runs);
  if (conditions.differ_in_sharing) {
    return fmt::format(
        "Other processes had the GPU for {} a step in the base, and for {} in the new run.",
        format_duration(conditions.shared_ns.base),
        format_duration(conditions.shared_ns.candidate));
  }
  if (conditions.slowdown == 0) return "";
  const Which slower = conditions.slowdown > 0 ? Which::kCandidate : Which::kBase;
  const std::vector<std::string_view> limits = clock_limit_names(runs[slower].front().clock_limits);
  return fmt::format("The GPU's clock differs: {} -> {} MHz{}{}.",
                     format_count(conditions.clock_mhz.base),
                     format_count(conditions.clock_mhz.candidate),
                     limits.empty() ? "" : ", held down by ", fmt::join(limits, " and "));
}

bool sharing_hides_rise(const Comparison& comparison, const Runs& runs) {
  const Conditions conditions = conditions_of(runs);
  const double freed_ns = conditions.shared_ns.base - conditions.shared_ns.candidate;
  return conditions.differ_in_sharing && freed_ns > 0 &&
         -comparison.step_time().delta().value_or(0) < freed_ns / kLeewayOfSharing;
}

bool gpus_explain_change(const Comparison& comparison, const Runs& runs) {
  const Conditions conditions = conditions_of(runs);
  const double leeway = conditions.differ_in_sharing ? kLeewayOfSharing : kLeewayOfClock;
  if (comparison[Metric::kKernels].has_moved()) return false;
  bool has_moved = false;
  for (const MetricComparison* row :
       {&comparison.step_time(), &comparison[comparison.kernel_metric]}) {
    if (!row->has_moved()) continue;
    has_moved = true;
    const double explained_ns =
        conditions.differ_in_sharing
            ? conditions.shared_ns.candidate - conditions.shared_ns.base
            : conditions.slowdown * comparison[comparison.kernel_metric].value.base.value_or(0);
    const double delta_ns = row->delta().value_or(0);
    if (delta_ns * explained_ns <= 0 || std::abs(delta_ns) > leeway * std::abs(explained_ns))
      return false;
  }
  return has_moved;
}

}  // namespace stepscope
