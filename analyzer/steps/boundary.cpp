#include "steps/boundary.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_map>

namespace stepscope {
namespace {

// No one clue is enough: uploads may be prefetched, a loss may be read before the backward pass,
// and a trace may be cut anywhere.
constexpr double kUploadWeight = 2;
constexpr double kWaitWeight = 2;
constexpr double kGraphWeight = 1;
constexpr double kPauseWeight = 1.5;
constexpr double kLoopEndWeight = 2.5;  // For each end.
constexpr double kOptimizerWeight = 2;
constexpr double kConvincingScore = 7;

// Scores by offset in the typical turn. Offset 0 is the anchor, and also stands for the period.
using Scores = std::vector<double>;

std::vector<size_t> starts_of_turns_like_typical(const KernelSequence& sequence, const Loop& loop) {
  constexpr size_t kMostTurns = 9;
  const auto typical = sequence.symbols_of(loop.turn(loop.typical_turn));
  std::vector<size_t> starts;
  for (size_t number = loop.typical_turn + 1; number-- > 0 && starts.size() < kMostTurns;) {
    if (std::ranges::equal(sequence.symbols_of(loop.turn(number)), typical)) {
      starts.push_back(loop.anchors[number]);
    }
  }
  return starts;
}

double weight_of(uint8_t signs) {
  return ((signs & kAfterUpload) != 0 ? kUploadWeight : 0) +
         ((signs & (kAfterSync | kAfterDownload)) != 0 ? kWaitWeight : 0) +
         ((signs & kStartsGraph) != 0 ? kGraphWeight : 0);
}

void score_host_behaviour(const Trace& trace, const LaunchOrder& order,
                          const KernelSequence& sequence, const Loop& loop, Scores& scores) {
  const auto launched_ns = [&](size_t at) {
    return launch_ns(trace, trace.work[order.work[sequence.order_positions[at]]]);
  };
  const std::vector<size_t> starts = starts_of_turns_like_typical(sequence, loop);
  // The shortest of several turns, so that only a pause which always happens counts.
  std::vector<int64_t> pauses_ns(loop.period, std::numeric_limits<int64_t>::max());
  for (const size_t start : starts) {
    for (size_t at = start + 1; at <= start + loop.period; ++at) {
      const size_t offset = (at - start) % loop.period;
      scores[offset] += weight_of(sequence.signs[at]) / static_cast<double>(starts.size());
      pauses_ns[offset] = std::min(pauses_ns[offset], launched_ns(at) - launched_ns(at - 1));
    }
  }
  const auto longest_ns = static_cast<double>(std::max<int64_t>(std::ranges::max(pauses_ns), 1));
  for (size_t offset = 0; offset < loop.period; ++offset) {
    scores[offset] += kPauseWeight * static_cast<double>(pauses_ns[offset]) / longest_ns;
  }
}

void score_optimizer_end(const KernelSequence& sequence, std::span<const Symbol> turn,
                         Scores& scores) {
  const auto hint_at = [&](size_t offset) { return sequence.hints[turn[offset % turn.size()]]; };
  for (size_t offset = 1; offset <= turn.size(); ++offset) {
    if (hint_at(offset - 1) == OptimizerHint::kNone || hint_at(offset) != OptimizerHint::kNone)
      continue;
    const bool sure = hint_at(offset - 1) == OptimizerHint::kOptimizer;
    scores[offset % turn.size()] += sure ? kOptimizerWeight : kOptimizerWeight / 2;
  }
}

// A loop is entered at the start of a step and left at the end of one. So look for the first and
// the last run of names, outside the anchors, that the typical turn also has.
void score_loop_ends(const KernelSequence& sequence, const Loop& loop, Scores& scores) {
  const auto turn = sequence.symbols_of(loop.turn(loop.typical_turn));
  const size_t run = std::min<size_t>(6, loop.period);
  std::vector<Symbol> circle(turn.begin(), turn.end());
  circle.insert(circle.end(), turn.begin(), turn.begin() + static_cast<std::ptrdiff_t>(run));
  const auto run_at = [&](const Symbol* first) {
    return std::string_view(reinterpret_cast<const char*>(first), run * sizeof(Symbol));
  };
  std::unordered_map<std::string_view, std::vector<size_t>> offsets_by_run;
  for (size_t offset = 0; offset < loop.period; ++offset) {
    offsets_by_run[run_at(&circle[offset])].push_back(offset);
  }
  const auto credit = [&](size_t at, size_t shift) {
    const auto found = offsets_by_run.find(run_at(&sequence.symbols[at]));
    if (found == offsets_by_run.end()) return false;
    for (const size_t offset : found->second)
      scores[(offset + shift) % loop.period] += kLoopEndWeight;
    return true;
  };

  const size_t reach = 3 * loop.period;
  const size_t first_anchor = loop.anchors.front();
  for (size_t at = first_anchor - std::min(first_anchor, reach); at + run <= sequence.size();
       ++at) {
    if (credit(at, 0)) break;
  }
  for (size_t at = std::min(sequence.size() - run, loop.anchors.back() + reach) + 1; at-- > 0;) {
    if (credit(at, run)) break;
  }
}

}  // namespace

Boundary find_boundary(const Trace& trace, const LaunchOrder& order, const KernelSequence& sequence,
                       const Loop& loop) {
  const Stretch turn = loop.turn(loop.typical_turn);
  Scores scores(loop.period);
  score_host_behaviour(trace, order, sequence, loop, scores);
  score_optimizer_end(sequence, sequence.symbols_of(turn), scores);
  score_loop_ends(sequence, loop, scores);

  Boundary best{loop.period, -1};
  for (size_t offset = 1; offset <= loop.period; ++offset) {
    const double score = scores[offset % loop.period] / kConvincingScore;
    if (sequence.signs[turn.begin + offset] != kInsideLaunch && score > best.evidence)
      best = {offset, score};
  }
  best.evidence = std::clamp(best.evidence, 0.0, 1.0);
  return best;
}

}  // namespace stepscope
