#include "steps/steps.h"

#include <algorithm>

#include "steps/assign.h"
#include "steps/infer.h"
#include "steps/markers.h"
#include "steps/phases.h"

namespace stepscope {

std::string_view name_of(StepSource source) {
  static constexpr std::array<std::string_view, 3> kNames{"markers", "inferred", "none"};
  return kNames[static_cast<size_t>(source)];
}

std::string_view name_of(StepPhase phase) {
  static constexpr std::array<std::string_view, 3> kNames{"warmup", "steady", "partial"};
  return kNames[static_cast<size_t>(phase)];
}

std::vector<size_t> Steps::representative() const {
  std::vector<size_t> chosen;
  for (const StepPhase phase : {StepPhase::kSteady, StepPhase::kWarmup, StepPhase::kPartial}) {
    for (size_t step = 0; step < items.size(); ++step) {
      if (items[step].phase == phase) chosen.push_back(step);
    }
    if (!chosen.empty()) break;
  }
  return chosen;
}

std::optional<size_t> Steps::typical() const {
  std::vector<size_t> chosen = representative();
  if (chosen.empty()) return std::nullopt;
  const auto middle_by = [&](auto figure) {
    std::ranges::stable_sort(chosen, {}, figure);
    return chosen[(chosen.size() - 1) / 2];
  };
  const auto work_of = [&](size_t step) { return items[step].work.size(); };
  const size_t usual_work = work_of(middle_by(work_of));
  std::erase_if(chosen, [&](size_t step) { return work_of(step) != usual_work; });
  return middle_by([&](size_t step) { return items[step].wall_ns(); });
}

Steps find_steps(const Trace& trace, const StepOptions& options) {
  const LaunchOrder order = order_by_launch(trace);
  FoundBounds found;
  if (!options.marker_pattern.empty()) {
    found = find_named_markers(trace, options.marker_pattern);
  } else if (!options.ignore_markers) {
    found = find_usual_markers(trace, order);
  }
  StepSource source = StepSource::kMarkers;
  if (found.items.empty()) {
    found = infer_steps(trace, order);
    source = found.items.empty() ? StepSource::kNone : StepSource::kInferred;
  }
  Steps steps{source, found.confidence, found.explanation};
  if (found.items.empty()) return steps;

  assign_to_steps(trace, order, found.items, steps);
  for (auto first = steps.items.begin(); first != steps.items.end();) {
    const auto last = std::ranges::upper_bound(steps.items, first->pid, {}, &Step::pid);
    label_phases(trace, {first, last});
    first = last;
  }
  return steps;
}

}  // namespace stepscope
