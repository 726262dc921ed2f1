#include "steps/infer/infer.h"

#include <fmt/format.h>

#include <set>

#include "base/units.h"
#include "steps/infer/autotuning.h"
#include "steps/infer/boundary.h"
#include "steps/infer/host_bounds.h"
#include "steps/infer/nesting.h"
#include "steps/infer/prefills.h"
#include "steps/infer/step_loop.h"
#include "steps/range_names.h"

namespace stepscope {
namespace {

constexpr double kDoubtOfOneTurn = 0.6;         // It fades with each repetition.
constexpr double kTrustInPossibleLayers = 0.6;  // Nothing shows that the turns are iterations.
constexpr double kTrustInLikelyLayers = 0.5;
constexpr double kWeightOfBoundary = 0.4;  // A step cut at the wrong place is still a step.
constexpr double kHighConfidence = 0.75;
constexpr double kMediumConfidence = 0.55;
constexpr size_t kFewestSteps = 3;

// A model has attention in each of its layers, and a layer has it once or twice.
bool looks_like_one_layer(const KernelSequence& sequence, const Loop& loop) {
  constexpr size_t kMostAttentionOfALayer = 2;
  constexpr size_t kFewestKernelsOfALayer = 8;
  size_t most_of_one_name = 0;
  for (const auto& [symbol, use] : name_uses(sequence, loop.turn(loop.typical_turn))) {
    if (sequence.roles[symbol] == KernelRole::kAttention)
      most_of_one_name = std::max(most_of_one_name, use.count);
  }
  return most_of_one_name > 0 && most_of_one_name <= kMostAttentionOfALayer &&
         loop.period >= kFewestKernelsOfALayer && (loop.signs & kAfterDownload) == 0 &&
         optimizer_hint_of(sequence, loop.names) == OptimizerHint::kNone;
}

// A score, not a probability: each doubt takes off its part.
double confidence_of(const Loop& loop, const Boundary& boundary, size_t steps) {
  const double repetition = 1 - kDoubtOfOneTurn / static_cast<double>(steps);
  const double regularity = (loop.whole_share + loop.likeness) / 2;
  const double could_be_layers =
      loop.signs == 0 && !loop.has_inner_loop ? kTrustInPossibleLayers : 1;
  return repetition * regularity * could_be_layers *
         (1 - kWeightOfBoundary + kWeightOfBoundary * boundary.evidence);
}

std::string_view confidence_word(double confidence) {
  if (confidence >= kHighConfidence) return "high";
  return confidence >= kMediumConfidence ? "medium" : "low";
}

// An evaluation looks much like the steps, so one that has a name is kept from them. A program that
// does little else has its steps there.
void leave_out_named_interludes(const Trace& trace, const LaunchOrder& order,
                                std::vector<bool>& left_out) {
  constexpr double kMostShareOfInterludes = 0.6;
  constexpr size_t kFewestLaunchesOfAnInterlude = 8;
  std::vector<std::optional<bool>> by_name(trace.strings.size());
  const auto launched_ns = [&](Index item) { return launch_ns(trace, trace.work[item]); };
  std::vector<bool> marked = left_out;
  for (const Range& range : trace.ranges) {
    if (range.kind != RangeKind::kNested && range.kind != RangeKind::kProcessWide) continue;
    if (!by_name[range.name]) by_name[range.name] = names_an_interlude(trace, range);
    if (!*by_name[range.name]) continue;
    const size_t first =
        std::ranges::lower_bound(order.work, range.start_ns, {}, launched_ns) - order.work.begin();
    const size_t end =
        std::ranges::lower_bound(order.work, range.end_ns, {}, launched_ns) - order.work.begin();
    if (end < first + kFewestLaunchesOfAnInterlude) continue;
    for (size_t at = first; at < end; ++at) {
      if (trace.pid_of(trace.work[order.work[at]]) == trace.pid_of(range)) marked[at] = true;
    }
  }
  if (std::ranges::count(marked, true) <= kMostShareOfInterludes * marked.size())
    left_out = std::move(marked);
}

FoundBounds infer_for_process(const Trace& trace, const LaunchOrder& order, int64_t pid,
                              const std::vector<bool>& left_out) {
  KernelSequence sequence = kernel_sequence_of(trace, order, pid, left_out);
  std::optional<Loop> loop = find_step_loop(sequence);
  // Where prefills are as common as decodes, only what their kernels do repeats from sync to sync.
  if (!loop || loop->signs == 0) {
    if (std::optional<KernelSequence> by_role = with_one_name_for_each_role(sequence)) {
      std::optional<Loop> wider = find_step_loop(*by_role);
      if (wider && (wider->signs & (kAfterSync | kAfterDownload)) != 0 &&
          (!loop || wider->period >= 2 * loop->period)) {
        sequence = std::move(*by_role);
        loop = std::move(wider);
      }
    }
  }
  if (!loop) return {};
  const Boundary boundary = find_boundary(trace, order, sequence, *loop);
  std::vector<StepStretch> steps = find_step_stretches(sequence, *loop, boundary.offset);
  if (steps.size() < kFewestSteps) return {};
  add_prefills(sequence, *loop, steps);

  const bool may_be_layers = looks_like_one_layer(sequence, *loop);
  const double confidence =
      confidence_of(*loop, boundary, steps.size()) * (may_be_layers ? kTrustInLikelyLayers : 1);
  return {
      host_bounds_of(trace, order, sequence, steps, left_out), confidence,
      fmt::format("inferred with {} confidence from a loop of {}{}", confidence_word(confidence),
                  count_of(static_cast<double>(loop->period), "dispatch", "dispatches"),
                  may_be_layers ? ", which may be one layer of a model" : "")};
}

}  // namespace

FoundBounds infer_steps(const Trace& trace, const LaunchOrder& order, bool use_ranges) {
  std::vector<bool> left_out = find_autotuning(trace, order, use_ranges);
  if (use_ranges) leave_out_named_interludes(trace, order, left_out);
  std::set<int64_t> pids;
  for (const Stream& stream : trace.streams) pids.insert(stream.pid);
  FoundBounds all{.explanation = order.work.empty()
                                     ? "none, as there is no GPU work"
                                     : "none, as no loop of three or more iterations was found"};
  for (const int64_t pid : pids) {
    const FoundBounds found = infer_for_process(trace, order, pid, left_out);
    if (found.items.empty()) continue;
    if (all.items.empty() || found.confidence < all.confidence) {
      all.confidence = found.confidence;
      all.explanation = found.explanation;
    }
    all.items.insert(all.items.end(), found.items.begin(), found.items.end());
  }
  return all;
}

}  // namespace stepscope
