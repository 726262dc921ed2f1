#pragma once

#include <optional>
#include <vector>

#include "index/span_column.h"

namespace stepscope::gui {

// What is drawn: one event, or a fold of neighbours that are too narrow to draw one by one.
struct Bar {
  TimeSpan span;
  int64_t busy_ns = 0;  // The events' durations, added up.
  int64_t longest_ns = 0;
  Index longest = kNoIndex;  // The earliest of the longest events, which lends the bar its colour.
  Index count = 0;
  bool stands_out = false;  // See mark_standouts.
};

// One row of the timeline: events in order of time that do not overlap.
//
// It keeps each event's index and, for each block of 16, its span, a prefix sum of durations and a
// leaf in a tree of maxima: under 8 bytes an event. `bars` costs O(cells × log events) however many
// events are in view.
class Track {
 public:
  static constexpr size_t kBlockSize = 16;

  Track() = default;
  explicit Track(SpanColumn times) : times_(times) {}

  // The event must not start before the previous one has ended. Call seal() after the last.
  void append(Index event);
  void seal();

  size_t size() const { return events_.size(); }
  const std::vector<Index>& events() const { return events_; }
  SpanColumn times() const { return times_; }
  TimeSpan span_at(size_t position) const { return times_[events_[position]]; }

  // A position; size() if there is no such event.
  size_t first_ending_from(int64_t time_ns) const;

  // Covers every event that touches `window` once, and perhaps a few beside it. An event longer
  // than `cell_ns` has its own bar; a fold is at most two cells long. Cells are counted from time
  // 0, so panning does not change the folds.
  std::vector<Bar> bars(TimeSpan window, int64_t cell_ns) const;

  // The event under `time_ns` or, if that is narrower than `reach_ns`, the longest narrow one
  // within that reach: the one whose colour shows there.
  std::optional<Index> pick(int64_t time_ns, int64_t reach_ns) const;

 private:
  struct Block {
    TimeSpan span;
    int64_t busy_before_ns = 0;
  };
  struct Longest {
    int64_t duration_ns = -1;
    Index position = 0;
    Index event = kNoIndex;
  };

  static Longest longer_of(Longest one, Longest other);
  Bar bar_of_event(size_t position) const;
  Bar bar_of_blocks(size_t first, size_t end) const;
  size_t end_of_narrow_blocks(size_t first, int64_t cell_ns) const;

  SpanColumn times_;
  std::vector<Index> events_;
  std::vector<Block> blocks_;
  std::vector<Longest> tree_;  // Node n has children 2n and 2n + 1; the blocks are the upper half.
  int64_t busy_ns_ = 0;
};

// Far out, every fold looks alike. Marks the crowded folds whose longest event dwarfs that of the
// others, so that one long kernel among millions can still be seen.
void mark_standouts(std::vector<Bar>& bars);

// Deals events out to rows so that none overlap. Nested events get one row for each depth.
class RowPacker {
 public:
  explicit RowPacker(SpanColumn times) : times_(times) {}

  // In order of start.
  void add(Index event);
  std::vector<Track> finish();

 private:
  size_t row_for(TimeSpan span);

  SpanColumn times_;
  std::vector<Track> rows_;
  std::vector<int64_t> upper_ends_ns_;                     // Searched from the top.
  std::vector<std::pair<int64_t, size_t>> lower_ends_ns_;  // A heap, for unusually many rows.
};

}  // namespace stepscope::gui
