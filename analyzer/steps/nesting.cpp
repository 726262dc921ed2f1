#include "steps/nesting.h"

#include <algorithm>

namespace stepscope {
namespace {

constexpr uint8_t kAfterTransfer = kAfterUpload | kAfterDownload;

// The inner turns that start within an outer turn, by number.
Stretch inner_turns_of(const Loop& inner, Stretch outer_turn) {
  const auto turns_before = [&](size_t position) {
    const size_t anchors =
        std::ranges::lower_bound(inner.anchors, position) - inner.anchors.begin();
    return std::min(anchors, inner.turns());
  };
  return {turns_before(outer_turn.begin), turns_before(outer_turn.end)};
}

// Layers and micro-batches come in a fixed number; tokens of a request do not.
bool has_fixed_count(const Loop& outer, const Loop& inner) {
  std::map<size_t, size_t> turns_by_count;
  size_t most = 0;
  for (size_t number = 0; number < outer.turns(); ++number) {
    most = std::max(most, ++turns_by_count[inner_turns_of(inner, outer.turn(number)).size()]);
  }
  return 4 * most >= 3 * outer.turns();
}

// An iteration deals with the host or has layers of its own. A layer does neither.
bool looks_like_iteration(const Loop& outer, const Loop& inner) {
  const double names_share =
      static_cast<double>(inner.names.size()) / static_cast<double>(outer.names.size());
  if (inner.likeness < 0.6) return false;
  if ((inner.signs & kAfterTransfer) != 0) return names_share >= (inner.has_inner_loop ? 0.4 : 0.6);
  if ((outer.signs & kAfterUpload) != 0 && names_share < 0.9) return false;
  if (inner.has_inner_loop) return names_share >= 0.6;
  return inner.signs != 0 && (outer.signs & kAfterTransfer) == 0 && names_share >= 0.6;
}

// How the longest inner turn of an outer turn differs from the others.
struct Oddity {
  int64_t added_ns = 0;
  size_t repeated_names = 0;  // Names of the inner loop that it runs more often.
  size_t lacking_names = 0;
  int64_t lacking_ns = 0;
};

Oddity oddity_of(const KernelSequence& sequence, const Loop& inner, Stretch turns) {
  size_t longest = turns.begin;
  for (size_t number = turns.begin; number < turns.end; ++number) {
    if (inner.turn(number).size() > inner.turn(longest).size()) longest = number;
  }
  NameUses others;
  for (size_t number = turns.begin; number < turns.end; ++number) {
    if (number == longest) continue;
    for (const auto& [symbol, use] : name_uses(sequence, inner.turn(number))) {
      if (use.count > others[symbol].count) others[symbol] = use;
    }
  }
  Oddity oddity;
  const NameUses odd = name_uses(sequence, inner.turn(longest));
  for (const auto& [symbol, use] : others) {
    if (odd.contains(symbol)) continue;
    ++oddity.lacking_names;
    oddity.lacking_ns += use.time_ns;
  }
  for (const auto& [symbol, use] : odd) {
    const NameUse usual = others[symbol];
    if (use.count <= usual.count) continue;
    oddity.added_ns += std::max<int64_t>(use.time_ns - usual.time_ns, 0);
    oddity.repeated_names += usual.count > 0 ? 1 : 0;
  }
  return oddity;
}

// An optimizer adds real work of its own kind. Evaluation runs the model's kernels again, another
// input size swaps some kernels for others, and logging takes next to no time.
bool outer_adds_an_update(const KernelSequence& sequence, const Loop& outer, const Loop& inner) {
  const Stretch turns = inner_turns_of(inner, outer.turn(outer.typical_turn));
  if (turns.size() < 2 || !has_fixed_count(outer, inner)) return false;
  const Oddity oddity = oddity_of(sequence, inner, turns);
  const int64_t turn_ns = sequence.time_ns(inner.turn(inner.typical_turn));
  const bool swaps_kernels = oddity.lacking_names >= 2 && 20 * oddity.lacking_ns > turn_ns;
  const bool replays_model = oddity.repeated_names >= std::max<size_t>(4, inner.names.size() / 5);
  return !swaps_kernels && !replays_model && 200 * oddity.added_ns > turn_ns;
}

}  // namespace

OptimizerHint optimizer_hint_of(const KernelSequence& sequence, const std::vector<Symbol>& names) {
  OptimizerHint strongest = OptimizerHint::kNone;
  for (const Symbol symbol : names) strongest = std::max(strongest, sequence.hints[symbol]);
  return strongest;
}

bool inner_turn_is_whole_step(const KernelSequence& sequence, const Loop& outer,
                              const Loop& inner) {
  std::vector<Symbol> outer_only;
  std::ranges::set_difference(outer.names, inner.names, std::back_inserter(outer_only));
  const OptimizerHint outer_hint = optimizer_hint_of(sequence, outer_only);
  const OptimizerHint inner_hint = optimizer_hint_of(sequence, inner.names);
  if (outer_hint > inner_hint) return false;
  // An optimizer that loops over the parameters is a loop too, but has few of the names.
  if (inner_hint > outer_hint && 10 * inner.names.size() >= 6 * outer.names.size()) return true;

  if (looks_like_iteration(outer, inner)) return !outer_adds_an_update(sequence, outer, inner);
  // Nothing but a rare kernel that happened to recur.
  return outer.signs == 0 && !has_fixed_count(outer, inner) &&
         10 * inner.covered >= 9 * outer.covered;
}

}  // namespace stepscope
