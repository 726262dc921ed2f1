#include "steps/step_stretches.h"

#include <algorithm>
#include <cmath>

namespace stepscope {
namespace {

constexpr double kGoodMatch = 0.7;

struct Match {
  size_t position = 0;
  double score = -1;
};

// Knows a boundary by the names on either side of it, the nearest weighing most.
class BoundaryMatcher {
 public:
  BoundaryMatcher(const KernelSequence& sequence, const Loop& loop, size_t offset)
      : sequence_(&sequence), period_(static_cast<double>(loop.period)) {
    constexpr size_t kContext = 16;
    const Stretch turn = loop.turn(loop.typical_turn);
    for (size_t distance = 0; distance < std::min(kContext, loop.period); ++distance) {
      opening_.push_back(sequence.symbols[turn.begin + (offset + distance) % loop.period]);
      closing_.push_back(
          sequence.symbols[turn.begin + (offset + loop.period - 1 - distance) % loop.period]);
      total_weight_ += static_cast<double>(distance + 1);
    }
  }

  double opens_step(size_t position) const {
    size_t weight = 0;
    for (size_t distance = 0; distance < std::min(opening_.size(), sequence_->size() - position);
         ++distance) {
      weight += sequence_->symbols[position + distance] == opening_[distance]
                    ? opening_.size() - distance
                    : 0;
    }
    return static_cast<double>(weight) / total_weight_;
  }

  double closes_step(size_t position) const {
    size_t weight = 0;
    for (size_t distance = 0; distance < std::min(closing_.size(), position); ++distance) {
      weight += sequence_->symbols[position - 1 - distance] == closing_[distance]
                    ? closing_.size() - distance
                    : 0;
    }
    return static_cast<double>(weight) / total_weight_;
  }

  // From `first` to `last` inclusive. Distance from `expected` costs a little, which breaks ties.
  template <typename Score>
  Match best(size_t first, size_t last, double expected, Score score_at) const {
    Match match{.position = last};
    double best_worth = -1;
    for (size_t position = first; position <= last; ++position) {
      if (position < sequence_->size() && sequence_->signs[position] == kInsideLaunch) continue;
      const double turns_away = std::abs(static_cast<double>(position) - expected) / period_;
      const double score = score_at(position);
      const double worth = score - 0.25 * turns_away / (1 + turns_away);
      if (worth <= best_worth) continue;
      best_worth = worth;
      match = {position, score};
    }
    return match;
  }

  Match best_opening(size_t first, size_t last, double expected) const {
    return best(first, last, expected, [&](size_t position) { return opens_step(position); });
  }

  Match best_closing(size_t first, size_t last, double expected) const {
    return best(first, last, expected, [&](size_t position) { return closes_step(position); });
  }

 private:
  const KernelSequence* sequence_;
  double period_;
  std::vector<Symbol> opening_;
  std::vector<Symbol> closing_;  // Backwards from the boundary.
  double total_weight_ = 0;
};

class StepCutter {
 public:
  StepCutter(const KernelSequence& sequence, const Loop& loop, size_t offset)
      : sequence_(&sequence), loop_(&loop), offset_(offset), matcher_(sequence, loop, offset) {}

  Match first_start() const {
    const size_t anchor = loop_->anchors.front();
    const Match match = matcher_.best_opening(0, anchor, expected_before(anchor));
    const bool began_earlier = expected_before(anchor) <= 0 && match.score < kGoodMatch;
    return began_earlier ? Match{0, match.score} : match;
  }

  Match last_end() const {
    const size_t anchor = loop_->anchors.back();
    const Match match =
        matcher_.best_closing(anchor + 1, sequence_->size(), expected_after(anchor));
    const bool stopped_early = anchor + offset_ >= sequence_->size() && match.score < kGoodMatch;
    return stopped_early ? Match{sequence_->size(), match.score} : match;
  }

  // What lies between two steps: usually nothing.
  Stretch between_steps(Stretch turn) const {
    const size_t usual = turn.begin + offset_;
    const auto divides_steps = [&](size_t position) {
      return (matcher_.opens_step(position) + matcher_.closes_step(position)) / 2;
    };
    if (turn.size() == loop_->period && divides_steps(usual) >= kGoodMatch &&
        sequence_->signs[usual] != kInsideLaunch) {
      return {usual, usual};
    }
    const size_t least_interlude = std::max<size_t>(loop_->period / 20, 2);
    if (turn.size() >= loop_->period + least_interlude) {
      const Match end = matcher_.best_closing(turn.begin + 1, turn.end, expected_after(turn.begin));
      const Match start =
          matcher_.best_opening(turn.begin + 1, turn.end, expected_before(turn.end));
      if (std::min(end.score, start.score) >= kGoodMatch &&
          start.position >= end.position + least_interlude) {
        return {end.position, start.position};
      }
    }
    const double scaled =
        static_cast<double>(turn.size() * offset_) / static_cast<double>(loop_->period);
    const size_t position =
        matcher_
            .best(turn.begin + 1, turn.end, static_cast<double>(turn.begin) + scaled, divides_steps)
            .position;
    return {position, position};
  }

 private:
  double expected_after(size_t anchor) const { return static_cast<double>(anchor + offset_); }
  double expected_before(size_t anchor) const {
    return expected_after(anchor) - static_cast<double>(loop_->period);
  }

  const KernelSequence* sequence_;
  const Loop* loop_;
  size_t offset_;
  BoundaryMatcher matcher_;
};

// The anchor may also turn up in start-up or in evaluation.
bool is_step(const KernelSequence& sequence, const Loop& loop, const StepStretch& step) {
  if (4 * step.size() < loop.period) return false;
  return step.cut || step.size() == loop.period ||
         loop.share_of_names_in(name_uses(sequence, step)) >= 0.5;
}

}  // namespace

std::vector<StepStretch> find_step_stretches(const KernelSequence& sequence, const Loop& loop,
                                             size_t offset) {
  const StepCutter cutter(sequence, loop, offset);
  std::vector<StepStretch> steps(loop.anchors.size());
  for (size_t number = 0; number < loop.turns(); ++number) {
    const Stretch between = cutter.between_steps(loop.turn(number));
    steps[number].end = between.begin;
    steps[number + 1].begin = between.end;
  }
  const Match start = cutter.first_start();
  const Match end = cutter.last_end();
  steps.front().begin = start.position;
  steps.back().end = end.position;
  const auto is_cut = [&](const StepStretch& step, const Match& edge) {
    return step.size() < loop.period &&
           (edge.score < kGoodMatch || 4 * step.size() < 3 * loop.period);
  };
  steps.front().cut = is_cut(steps.front(), start);
  steps.back().cut = is_cut(steps.back(), end);
  std::erase_if(steps, [&](const StepStretch& step) { return !is_step(sequence, loop, step); });
  return steps;
}

}  // namespace stepscope
