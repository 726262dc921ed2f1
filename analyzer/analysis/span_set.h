#pragma once

#include <vector>

#include "analysis/time_span.h"

namespace stepscope {

// A union of spans of time.
class SpanSet {
 public:
  SpanSet() = default;

  explicit SpanSet(std::vector<TimeSpan> spans) {
    std::ranges::sort(spans, {}, &TimeSpan::start_ns);
    for (const TimeSpan& span : spans) {
      if (!spans_.empty() && span.start_ns <= spans_.back().end_ns) {
        spans_.back().end_ns = std::max(spans_.back().end_ns, span.end_ns);
      } else if (span.duration_ns() > 0) {
        spans_.push_back(span);
      }
    }
  }

  // Measures spans that come in order of time, each in constant time on average.
  class Cursor {
   public:
    Cursor(const SpanSet& set, int64_t from_ns)
        : at_(std::ranges::upper_bound(set.spans_, from_ns, {}, &TimeSpan::end_ns)),
          end_(set.spans_.end()) {}

    int64_t covered_ns(TimeSpan span) {
      while (at_ != end_ && at_->end_ns <= span.start_ns) ++at_;
      int64_t sum_ns = 0;
      for (auto next = at_; next != end_ && next->start_ns < span.end_ns; ++next) {
        sum_ns += overlap_ns(*next, span);
      }
      return sum_ns;
    }

   private:
    std::vector<TimeSpan>::const_iterator at_;
    std::vector<TimeSpan>::const_iterator end_;
  };

 private:
  std::vector<TimeSpan> spans_;  // Sorted and apart.
};

}  // namespace stepscope
