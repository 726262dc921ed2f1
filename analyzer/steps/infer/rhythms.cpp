#include "steps/infer/rhythms.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

namespace stepscope {
namespace {

constexpr double kPeriodClassesPerE = 8;  // Periods within about 13% are one loop's.
constexpr size_t kFewestAnchors = 3;
constexpr size_t kMostRhythms = 48;

// Numbers the distinct pairs of a symbol and something else.
class PairNumbers {
 public:
  explicit PairNumbers(size_t symbol_count) : latest_(symbol_count, {kNoIndex, kNoIndex}) {}

  Index number_of(Symbol symbol, uint32_t other) {
    auto& [latest_other, number] = latest_[symbol];
    if (latest_other != other) {
      const uint64_t key = uint64_t{symbol} << 32 | other;
      number = numbers_.try_emplace(key, static_cast<Index>(numbers_.size())).first->second;
      latest_other = other;
    }
    return number;
  }

 private:
  std::vector<std::pair<uint32_t, Index>> latest_;
  std::unordered_map<uint64_t, Index> numbers_;
};

// Features with the same count and period are votes for one rhythm.
class Ballot {
 public:
  // `feature_at` gives a small number for each position, or kNoIndex.
  template <typename FeatureAt>
  void count(size_t positions, FeatureAt feature_at) {
    std::vector<std::vector<Index>> anchors_by_feature;
    for (Index position = 0; position < positions; ++position) {
      const Index feature = feature_at(position);
      if (feature == kNoIndex) continue;
      if (feature >= anchors_by_feature.size()) anchors_by_feature.resize(feature + 1);
      anchors_by_feature[feature].push_back(position);
    }
    for (std::vector<Index>& anchors : anchors_by_feature) {
      if (anchors.size() >= kFewestAnchors) vote_for({std::move(anchors)});
    }
  }

  std::vector<Rhythm> winners() {
    std::vector<Candidate*> ranked;
    ranked.reserve(candidates_.size());
    for (auto& [key, candidate] : candidates_) ranked.push_back(&candidate);
    std::ranges::stable_sort(ranked, std::greater(), [](const Candidate* candidate) {
      return candidate->reach * std::sqrt(candidate->votes);
    });
    ranked.resize(std::min(ranked.size(), kMostRhythms));
    std::vector<Rhythm> rhythms;
    rhythms.reserve(ranked.size());
    for (Candidate* candidate : ranked) rhythms.push_back(std::move(candidate->rhythm));
    return rhythms;
  }

 private:
  struct Candidate {
    Rhythm rhythm;
    double reach = 0;  // Kernels in regular turns, times the share of such turns.
    double votes = 0;
  };

  void vote_for(Rhythm rhythm) {
    std::vector<Index> distances(rhythm.anchors.size());
    std::adjacent_difference(rhythm.anchors.begin(), rhythm.anchors.end(), distances.begin());
    const auto middle =
        distances.begin() + 1 + static_cast<std::ptrdiff_t>((rhythm.turns() - 1) / 2);
    std::nth_element(distances.begin() + 1, middle, distances.end());
    rhythm.period = *middle;

    size_t regular = 0;
    size_t covered = 0;
    for (size_t number = 0; number < rhythm.turns(); ++number) {
      if (!rhythm.is_regular(rhythm.turn(number))) continue;
      ++regular;
      covered += rhythm.turn(number).size();
    }
    if (regular + 1 < kFewestAnchors || 2 * regular < rhythm.turns()) return;

    const auto period_class = std::lround(std::log(rhythm.period) * kPeriodClassesPerE);
    Candidate& candidate = candidates_[{rhythm.anchors.size(), period_class}];
    ++candidate.votes;
    // Judged by count, not by length, lest a turn that swallows an interlude look better.
    const double reach = static_cast<double>(std::min(covered, regular * rhythm.period) * regular) /
                         static_cast<double>(rhythm.turns());
    if (reach <= candidate.reach) return;
    candidate.reach = reach;
    candidate.rhythm = std::move(rhythm);
  }

  std::map<std::pair<size_t, long>, Candidate> candidates_;
};

}  // namespace

std::vector<Rhythm> find_rhythms(const KernelSequence& sequence) {
  const std::vector<Symbol>& symbols = sequence.symbols;
  const auto starts_burst = [&](Index at) { return at == 0 || symbols[at] != symbols[at - 1]; };
  Ballot ballot;
  ballot.count(sequence.size(),
               [&](Index at) { return starts_burst(at) ? symbols[at] : kNoIndex; });

  PairNumbers neighbours(sequence.symbol_count());
  ballot.count(sequence.size(), [&](Index at) {
    return at > 0 && starts_burst(at) ? neighbours.number_of(symbols[at], symbols[at - 1])
                                      : kNoIndex;
  });

  PairNumbers signed_names(sequence.symbol_count());
  ballot.count(sequence.size(), [&](Index at) {
    const uint8_t signs = sequence.signs[at];
    return signs != 0 && signs != kInsideLaunch ? signed_names.number_of(symbols[at], signs)
                                                : kNoIndex;
  });
  // A graph's replays are one rhythm, even if a sync comes before only some of them.
  ballot.count(sequence.size(), [&](Index at) {
    return (sequence.signs[at] & kStartsGraph) != 0 ? symbols[at] : kNoIndex;
  });
  return ballot.winners();
}

}  // namespace stepscope
