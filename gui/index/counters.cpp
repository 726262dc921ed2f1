#include "index/counters.h"

#include <algorithm>

namespace stepscope::gui {
namespace {

constexpr size_t kCounterBlockSize = 16;

template <typename Value>
std::vector<int64_t> block_peaks(const std::vector<Value>& values) {
  std::vector<int64_t> peaks((values.size() + kCounterBlockSize - 1) / kCounterBlockSize);
  for (size_t position = 0; position < values.size(); ++position) {
    int64_t& peak = peaks[position / kCounterBlockSize];
    peak = std::max<int64_t>(peak, values[position]);
  }
  return peaks;
}

// Takes the peak of the ragged ends of [first, end), and leaves the whole blocks between them.
template <typename DepthAt>
int64_t trim_to_blocks(size_t& first, size_t& end, DepthAt depth_at) {
  int64_t peak = 0;
  while (first < end && first % kCounterBlockSize != 0) peak = std::max(peak, depth_at(first++));
  while (first < end && end % kCounterBlockSize != 0) peak = std::max(peak, depth_at(--end));
  first /= kCounterBlockSize;
  end /= kCounterBlockSize;
  return peak;
}

}  // namespace

void BusyIndex::Union::add(TimeSpan span) {
  if (span.end_ns <= reach_ns) return;
  covered_ns += span.end_ns - std::max(span.start_ns, reach_ns);
  reach_ns = span.end_ns;
}

void BusyIndex::append(Index event) {
  const TimeSpan span = times_[event];
  if (events_.size() % kCounterBlockSize == 0) blocks_.push_back({span.start_ns, all_});
  events_.push_back(event);
  all_.add(span);
}

int64_t BusyIndex::covered_before(int64_t time_ns) const {
  const auto after = std::ranges::lower_bound(blocks_, time_ns, {}, &Block::start_ns);
  if (after == blocks_.begin()) return 0;
  Union started = (after - 1)->earlier;
  for (size_t position = (after - 1 - blocks_.begin()) * kCounterBlockSize;
       position < events_.size() && times_[events_[position]].start_ns < time_ns; ++position) {
    started.add(times_[events_[position]]);
  }
  // All of these started before `time_ns`, so what lies beyond it is one unbroken piece.
  return started.covered_ns - std::max<int64_t>(0, started.reach_ns - time_ns);
}

double BusyIndex::share_of(TimeSpan span) const {
  return static_cast<double>(covered_before(span.end_ns) - covered_before(span.start_ns)) /
         static_cast<double>(std::max<int64_t>(1, span.duration_ns()));
}

DepthIndex::DepthIndex(const std::vector<QueueDepth>& changes)
    : times_ns_(changes.size()), depths_(changes.size()) {
  std::ranges::transform(changes, times_ns_.begin(), &QueueDepth::time_ns);
  std::ranges::transform(changes, depths_.begin(), &QueueDepth::depth);
  peaks_.push_back(block_peaks(depths_));
  while (peaks_.back().size() > 1) {
    peaks_.push_back(block_peaks(peaks_.back()));
  }
  for (size_t first = 0; first < times_ns_.size(); first += kCounterBlockSize) {
    block_starts_ns_.push_back(times_ns_[first]);
  }
}

size_t DepthIndex::changes_until(int64_t time_ns) const {
  const size_t blocks =
      std::ranges::upper_bound(block_starts_ns_, time_ns) - block_starts_ns_.begin();
  size_t count = blocks == 0 ? 0 : (blocks - 1) * kCounterBlockSize;
  while (count < times_ns_.size() && times_ns_[count] <= time_ns) ++count;
  return count;
}

int64_t DepthIndex::peak_in(TimeSpan span) const {
  size_t first = std::max<size_t>(1, changes_until(span.start_ns)) - 1;
  size_t end = changes_until(std::max(span.start_ns, span.end_ns - 1));
  int64_t peak = trim_to_blocks(first, end, [&](size_t at) { return int64_t{depths_[at]}; });
  for (const std::vector<int64_t>& level : peaks_) {
    if (first >= end) break;
    peak = std::max(peak, trim_to_blocks(first, end, [&](size_t at) { return level[at]; }));
  }
  return peak;
}

}  // namespace stepscope::gui
