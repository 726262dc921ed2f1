#include "index/lane_layout.h"

#include <algorithm>

namespace stepscope::gui {
namespace {

constexpr int kLanePadding = 3;

}  // namespace

int PlacedLane::top_of(size_t row) const {
  return top + kLanePadding + static_cast<int>(row) * row_height;
}

std::optional<size_t> PlacedLane::row_at(int y) const {
  if (rows == 0) return std::nullopt;
  return std::min<size_t>(rows - 1, std::max(0, y - top_of(0)) / row_height);
}

LaneLayout::LaneLayout(const std::vector<Lane>& lanes, int text_height)
    : lanes_(&lanes), text_height_(text_height) {
  for (const Lane& lane : lanes) folded_.push_back(!lane.is_heading() || lane.starts_folded);
  place();
}

size_t LaneLayout::rows_when_folded(size_t lane) const {
  const Lane& subject = (*lanes_)[lane];
  const size_t rows = std::min(subject.rows.size(), subject.rows_at_first);
  return subject.events == EventKind::kRange ? std::min(rows, most_range_rows_) : rows;
}

int LaneLayout::squeeze(int64_t pid, EventKind events, int height) {
  constexpr size_t kFewestRangeRows = 2;
  for (most_range_rows_ = kMostRangeRows;; --most_range_rows_) {
    place();
    const auto first = std::ranges::find(
        placed_, pid, [&](const PlacedLane& placed) { return (*lanes_)[placed.lane].pid; });
    auto last = std::find_if(first, placed_.end(), [&](const PlacedLane& placed) {
      const Lane& lane = (*lanes_)[placed.lane];
      return placed.rows > 0 && lane.pid == pid && lane.events == events;
    });
    if (last == placed_.end()) return first == placed_.end() ? 0 : first->top;
    // Collectives and copies often have streams of their own.
    const int lowest = last->top + height / 3;
    while (last + 1 != placed_.end() && last[1].rows > 0 &&
           (*lanes_)[last[1].lane].events == events && last[1].top + last[1].height <= lowest) {
      ++last;
    }
    const int least_scroll = last->top + last->height - height;
    if (least_scroll <= first->top || most_range_rows_ == kFewestRangeRows) {
      return std::max(first->top, least_scroll);
    }
  }
}

bool LaneLayout::can_fold(size_t lane) const {
  const Lane& subject = (*lanes_)[lane];
  return subject.is_heading() || subject.rows.size() > rows_when_folded(lane);
}

void LaneLayout::toggle(size_t lane) {
  folded_[lane] = !folded_[lane];
  place();
}

void LaneLayout::reveal(RowRef row) {
  if (find(row)) return;
  if (row.row >= rows_when_folded(row.lane)) folded_[row.lane] = false;
  for (const LaneKind heading : {LaneKind::kGroup, LaneKind::kProcess}) {
    size_t above = row.lane;
    while (above > 0 && (*lanes_)[above].kind != heading) --above;
    folded_[above] = false;
  }
  place();
}

PlacedLane LaneLayout::measure(size_t lane) const {
  const Lane& subject = (*lanes_)[lane];
  PlacedLane placed{.lane = lane, .top = height()};
  if (subject.is_heading()) {
    placed.height = text_height_ + 7;
  } else if (subject.kind == LaneKind::kEvents) {
    placed.row_height = subject.events == EventKind::kWork ? 2 * text_height_ : text_height_ + 4;
    placed.rows = folded_[lane] ? rows_when_folded(lane) : subject.rows.size();
    placed.height = static_cast<int>(placed.rows) * placed.row_height + 2 * kLanePadding - 1;
  } else {
    placed.height = 2 * text_height_ + 2 * kLanePadding;
  }
  return placed;
}

void LaneLayout::place() {
  placed_.clear();
  bool process_folded = false;
  bool group_folded = false;
  for (size_t lane = 0; lane < lanes_->size(); ++lane) {
    const LaneKind kind = (*lanes_)[lane].kind;
    if (kind == LaneKind::kProcess) process_folded = folded_[lane];
    if (kind == LaneKind::kGroup) group_folded = folded_[lane];
    const bool hidden = process_folded || (group_folded && kind != LaneKind::kGroup);
    if (kind == LaneKind::kProcess || !hidden) placed_.push_back(measure(lane));
  }
}

const PlacedLane* LaneLayout::at(int y) const {
  const auto after = std::ranges::upper_bound(placed_, y, {}, &PlacedLane::top);
  return after == placed_.begin() || y >= height() ? nullptr : &*(after - 1);
}

const PlacedLane* LaneLayout::find(RowRef row) const {
  const auto found = std::ranges::lower_bound(placed_, row.lane, {}, &PlacedLane::lane);
  const bool shows = found != placed_.end() && found->lane == row.lane && row.row < found->rows;
  return shows ? &*found : nullptr;
}

}  // namespace stepscope::gui
