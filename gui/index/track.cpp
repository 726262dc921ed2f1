#include "index/track.h"

#include <algorithm>
#include <functional>

#include "base/quantile.h"

namespace stepscope::gui {
namespace {

int64_t end_of_cell(int64_t time_ns, int64_t cell_ns) {
  const int64_t remainder = time_ns % cell_ns;
  return time_ns - remainder + (remainder < 0 ? 0 : cell_ns);
}

void absorb(Bar& fold, const Bar& next) {
  fold.span.end_ns = next.span.end_ns;
  fold.busy_ns += next.busy_ns;
  fold.count += next.count;
  if (next.longest_ns > fold.longest_ns) {
    fold.longest_ns = next.longest_ns;
    fold.longest = next.longest;
  }
}

}  // namespace

void Track::append(Index event) {
  const TimeSpan span = times_[event];
  const auto position = static_cast<Index>(events_.size());
  if (position % kBlockSize == 0) {
    blocks_.push_back({span, busy_ns_});
    tree_.emplace_back();
  }
  events_.push_back(event);
  blocks_.back().span.end_ns = span.end_ns;
  if (span.duration_ns() > tree_.back().duration_ns)
    tree_.back() = {span.duration_ns(), position, event};
  busy_ns_ += span.duration_ns();
}

void Track::seal() {
  if (blocks_.empty()) return;
  tree_.insert(tree_.begin(), blocks_.size(), Longest{});
  for (size_t node = blocks_.size() - 1; node > 0; --node) {
    tree_[node] = longer_of(tree_[2 * node], tree_[2 * node + 1]);
  }
}

Track::Longest Track::longer_of(Longest one, Longest other) {
  if (one.duration_ns == other.duration_ns) return one.position < other.position ? one : other;
  return one.duration_ns > other.duration_ns ? one : other;
}

size_t Track::first_ending_from(int64_t time_ns) const {
  const auto block = std::ranges::partition_point(
      blocks_, [&](const Block& candidate) { return candidate.span.end_ns < time_ns; });
  size_t position = std::min(size(), (block - blocks_.begin()) * kBlockSize);
  while (position < size() && span_at(position).end_ns < time_ns) ++position;
  return position;
}

Bar Track::bar_of_event(size_t position) const {
  const TimeSpan span = span_at(position);
  return {span, span.duration_ns(), span.duration_ns(), events_[position], 1};
}

Bar Track::bar_of_blocks(size_t first, size_t end) const {
  Longest longest;
  for (size_t low = first + blocks_.size(), high = end + blocks_.size(); low < high;
       low /= 2, high /= 2) {
    if (low % 2 == 1) longest = longer_of(longest, tree_[low++]);
    if (high % 2 == 1) longest = longer_of(longest, tree_[--high]);
  }
  const int64_t busy_by_end_ns = end < blocks_.size() ? blocks_[end].busy_before_ns : busy_ns_;
  return {{blocks_[first].span.start_ns, blocks_[end - 1].span.end_ns},
          busy_by_end_ns - blocks_[first].busy_before_ns,
          longest.duration_ns,
          longest.event,
          static_cast<Index>(std::min(size(), end * kBlockSize) - first * kBlockSize)};
}

// The blocks from `first` on that start in its cell and are no longer than a cell.
size_t Track::end_of_narrow_blocks(size_t first, int64_t cell_ns) const {
  const int64_t limit_ns = end_of_cell(blocks_[first].span.start_ns, cell_ns);
  const auto belongs = [&](const Block& block) {
    return block.span.start_ns < limit_ns && block.span.duration_ns() <= cell_ns;
  };
  if (!belongs(blocks_[first])) return first;
  // Galloping stays near `first`, in memory that is already cached.
  size_t stride = 1;
  while (first + stride < blocks_.size() && belongs(blocks_[first + stride])) stride *= 2;
  return std::partition_point(blocks_.begin() + first + stride / 2,
                              blocks_.begin() + std::min(blocks_.size(), first + stride), belongs) -
         blocks_.begin();
}

std::vector<Bar> Track::bars(TimeSpan window, int64_t cell_ns) const {
  std::vector<Bar> result;
  result.reserve(std::min<size_t>(size(), window.duration_ns() / cell_ns + kBlockSize));
  int64_t fold_limit_ns = INT64_MIN;  // Narrow things that start before this join the last bar.
  const auto add = [&](const Bar& bar, bool narrow) {
    if (narrow && bar.span.start_ns < fold_limit_ns) {
      absorb(result.back(), bar);
    } else {
      result.push_back(bar);
      fold_limit_ns = narrow ? end_of_cell(bar.span.start_ns, cell_ns) : INT64_MIN;
    }
  };
  // Whole cells, so that the folds at the edges are complete.
  const TimeSpan cells{window.start_ns - 2 * cell_ns, window.end_ns + 2 * cell_ns};
  size_t block = first_ending_from(cells.start_ns) / kBlockSize;
  while (block < blocks_.size() && blocks_[block].span.start_ns <= cells.end_ns) {
    if (const size_t end = end_of_narrow_blocks(block, cell_ns); end > block) {
      add(bar_of_blocks(block, end), true);
      block = end;
      continue;
    }
    const size_t end = std::min(size(), (block + 1) * kBlockSize);
    for (size_t position = block * kBlockSize; position < end; ++position) {
      // Other rows' events lie between this one's, so nearly each is a cache miss.
      if (position + kBlockSize < size()) times_.prefetch(events_[position + kBlockSize]);
      const Bar bar = bar_of_event(position);
      add(bar, bar.busy_ns <= cell_ns);
    }
    ++block;
  }
  std::erase_if(result, [&](const Bar& bar) {
    return bar.span.end_ns < window.start_ns || bar.span.start_ns > window.end_ns;
  });
  return result;
}

std::optional<Index> Track::pick(int64_t time_ns, int64_t reach_ns) const {
  std::optional<Bar> best;
  const auto rank = [&](const Bar& bar) {
    return std::pair(bar.longest_ns <= reach_ns, bar.longest_ns);
  };
  for (const Bar& bar : bars({time_ns - reach_ns, time_ns + reach_ns}, reach_ns / 4 + 1)) {
    const bool under = bar.span.start_ns <= time_ns && time_ns < bar.span.end_ns;
    if (under && bar.longest_ns > reach_ns) return bar.longest;
    if (!best || rank(bar) > rank(*best)) best = bar;
  }
  return best ? std::optional(best->longest) : std::nullopt;
}

void mark_standouts(std::vector<Bar>& bars) {
  constexpr Index kCrowd = 64;
  constexpr double kTimesTheUsual = 8;
  std::vector<int64_t> longest_ns;
  for (const Bar& bar : bars) {
    if (bar.count >= kCrowd) longest_ns.push_back(bar.longest_ns);
  }
  if (longest_ns.size() * 2 < bars.size()) return;
  const double threshold_ns = kTimesTheUsual * quantile(std::move(longest_ns), 0.9);
  for (Bar& bar : bars) bar.stands_out = static_cast<double>(bar.longest_ns) > threshold_ns;
}

size_t RowPacker::row_for(TimeSpan span) {
  constexpr size_t kUpperRows = 128;
  for (size_t row = 0; row < upper_ends_ns_.size(); ++row) {
    if (upper_ends_ns_[row] <= span.start_ns) {
      upper_ends_ns_[row] = span.end_ns;
      return row;
    }
  }
  size_t row = rows_.size();
  if (row < kUpperRows) {
    upper_ends_ns_.push_back(span.end_ns);
    return row;
  }
  if (!lower_ends_ns_.empty() && lower_ends_ns_.front().first <= span.start_ns) {
    std::ranges::pop_heap(lower_ends_ns_, std::greater());
    row = lower_ends_ns_.back().second;
    lower_ends_ns_.pop_back();
  }
  lower_ends_ns_.emplace_back(span.end_ns, row);
  std::ranges::push_heap(lower_ends_ns_, std::greater());
  return row;
}

void RowPacker::add(Index event) {
  const size_t row = row_for(times_[event]);
  if (row == rows_.size()) rows_.emplace_back(times_);
  rows_[row].append(event);
}

std::vector<Track> RowPacker::finish() {
  for (Track& row : rows_) row.seal();
  return std::move(rows_);
}

}  // namespace stepscope::gui
