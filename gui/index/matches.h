#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "index/run.h"

namespace stepscope::gui {

// Some of a run's GPU work, indexed as its lanes are, so that a match shows at any zoom.
class Matches {
 public:
  Matches(const Run& run, const std::function<bool(Index work)>& wanted);

  // The kernels whose name or class holds each of the words, in any case.
  static Matches of_search(const Run& run, std::string_view words);
  static Matches of_kinds(const Run& run, const std::set<size_t>& kinds);

  const Track& row(RowRef place) const { return lanes_[place.lane][place.row]; }

  size_t size() const { return count_before(kNoIndex); }
  size_t count_before(Index work) const;
  // Both wrap around, so they are empty only if nothing matches.
  std::optional<Index> first_from(Index work) const;
  std::optional<Index> last_before(Index work) const;

 private:
  std::vector<std::vector<Track>> lanes_;
};

}  // namespace stepscope::gui
