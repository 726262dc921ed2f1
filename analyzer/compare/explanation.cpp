#include "compare/explanation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/units.h"
#include "compare/metric_text.h"

namespace stepscope {
namespace {

// A part of the budget is named if it moved by this much of what the largest did.
constexpr double kWorthNaming = 0.08;
constexpr size_t kMostPartsNamed = 3;

bool clearly_moved(const MetricComparison& row) {
  return row.verdict == Verdict::kRegressed || row.verdict == Verdict::kImproved;
}

// " (641 fewer kernels)", if the count moved the same way as the time.
std::string count_behind(const MetricComparison& count, double delta_ns, std::string_view noun) {
  const double delta = count.delta().value_or(0);
  if (!clearly_moved(count) || delta * delta_ns <= 0) return "";
  return fmt::format(" ({} {} {}{})", format_count(std::abs(delta)), delta > 0 ? "more" : "fewer",
                     noun, std::abs(delta) == 1 ? "" : "s");
}

std::string leading_change(const Comparison& comparison, double delta_ns) {
  const auto leader = std::ranges::find_if(
      comparison.changes, [&](const Change& change) { return change.delta_ns * delta_ns > 0; });
  if (leader == comparison.changes.end()) return "";
  return fmt::format(" (led by {}, {})", leader->name, format_signed_duration(leader->delta_ns));
}

// The number of kernels explains two parts, and is told with the first.
std::string activity_of(const Comparison& comparison, Metric part, double delta_ns,
                        bool& told_kernels) {
  using enum Metric;
  const auto kernels_behind = [&] {
    return std::exchange(told_kernels, true)
               ? ""
               : count_behind(comparison[kKernels], delta_ns, "kernel");
  };
  switch (part) {
    case kBudgetKernelsNs:
      return "in kernels" + leading_change(comparison, delta_ns);
    case kBudgetCommunicationNs:
      return "in collectives that no kernel hides";
    case kBudgetCopiesNs:
      return "in copies" + count_behind(comparison[kCopies], delta_ns, "transfer");
    case kIdleHostNs:
      return "waiting for the host" + kernels_behind();
    case kIdleSyncNs:
      return "idle after syncs" + count_behind(comparison[kSyncs], delta_ns, "sync");
    case kIdleAllocNs:
      return "idle while the host allocates" +
             count_behind(comparison[kAllocs], delta_ns, "allocation");
    default:
      return "idle between queued work" + kernels_behind();
  }
}

std::string parts_that_moved(const Comparison& comparison) {
  std::vector<std::pair<double, Metric>> parts;
  parts.reserve(kBudgetMetrics.size());
  for (const Metric part : kBudgetMetrics) {
    parts.emplace_back(comparison[part].delta().value_or(0), part);
  }
  std::ranges::stable_sort(parts, std::greater<>(),
                           [](const auto& part) { return std::abs(part.first); });
  const double largest = std::abs(parts.front().first);
  std::erase_if(parts,
                [&](const auto& part) { return std::abs(part.first) <= kWorthNaming * largest; });
  parts.resize(std::min(parts.size(), kMostPartsNamed));
  std::string text;
  bool told_kernels = false;
  for (size_t rank = 0; rank < parts.size(); ++rank) {
    const auto [delta_ns, part] = parts[rank];
    text += fmt::format("{} {} {} {}",
                        rank == 0                  ? ": the GPU spends"
                        : rank + 1 == parts.size() ? " and"
                                                   : ",",
                        format_duration(std::abs(delta_ns)), delta_ns > 0 ? "more" : "less",
                        activity_of(comparison, part, delta_ns, told_kernels));
  }
  return text;
}

std::string kernel_time_clause(const Comparison& comparison) {
  const MetricComparison& kernel =
      comparison[comparison.per_call ? Metric::kKernelNs : comparison.kernel_metric];
  if (!kernel.change()) return "there is no kernel time to compare";
  if (comparison[comparison.kernel_metric].verdict == Verdict::kSame && comparison.changes.empty())
    return "no kernel changed";
  if (*kernel.delta() == 0) return "kernel time is the same";
  return fmt::format("kernel time {}{}", movement_of(kernel),
                     leading_change(comparison, *kernel.delta()));
}

}  // namespace

std::string explain(const Comparison& comparison) {
  if (comparison.per_call) return fmt::format("Per call, {}.", kernel_time_clause(comparison));
  if (comparison.kernels.empty())
    return "Neither run has kernels, so all of a step is spent on the host.";
  const MetricComparison& wall = comparison[Metric::kWallNs];
  if (comparison.sides.base.tool != comparison.sides.candidate.tool) {
    return fmt::format("Step times from different capture tools cannot be compared; {}.",
                       kernel_time_clause(comparison));
  }
  if (wall.delta().value_or(0) == 0) {
    return fmt::format("Step time is the same; {}.", kernel_time_clause(comparison));
  }
  if (wall.difference && !wall.difference->is_clear()) {
    return fmt::format("The change in step time ({}) is within the noise; {}.",
                       format_metric_change(wall), kernel_time_clause(comparison));
  }

  return fmt::format("Step time {}{}.", movement_of(wall), parts_that_moved(comparison));
}

}  // namespace stepscope
