#pragma once

#include <optional>
#include <vector>

#include "index/lanes.h"

namespace stepscope::gui {

// In pixels from the top of the first lane.
struct PlacedLane {
  size_t lane = 0;
  int top = 0;
  int height = 0;
  int row_height = 0;
  size_t rows = 0;  // That show.

  int top_of(size_t row) const;
  std::optional<size_t> row_at(int y) const;
};

// Stacks the lanes, and remembers which are folded. The lanes must outlive it.
class LaneLayout {
 public:
  LaneLayout(const std::vector<Lane>& lanes, int text_height);

  bool can_fold(size_t lane) const;
  bool is_folded(size_t lane) const { return folded_[lane]; }
  // A folded heading hides its lanes; a folded lane shows only its first rows.
  void toggle(size_t lane);
  void reveal(RowRef row);
  // Shows fewer rows of ranges, until the process fits `height` down to its first few lanes of
  // these events. Returns how far to scroll to see that.
  int squeeze(int64_t pid, EventKind events, int height);

  int height() const { return placed_.empty() ? 0 : placed_.back().top + placed_.back().height; }
  const std::vector<PlacedLane>& placed() const { return placed_; }
  const PlacedLane* at(int y) const;
  // Null if it is folded away.
  const PlacedLane* find(RowRef row) const;

 private:
  static constexpr size_t kMostRangeRows = 8;

  void place();
  size_t rows_when_folded(size_t lane) const;
  PlacedLane measure(size_t lane) const;

  const std::vector<Lane>* lanes_;
  int text_height_;
  size_t most_range_rows_ = kMostRangeRows;
  std::vector<bool> folded_;
  std::vector<PlacedLane> placed_;
};

}  // namespace stepscope::gui
