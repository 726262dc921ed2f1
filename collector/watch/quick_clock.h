#pragma once

#include <cstdint>

#include "guest.h"

namespace stepscope::collector {

// monotonic_ns() to within microseconds, for one thread. The C library's way there has left the
// cache by a job's next launch, so this follows the processor's counter for some milliseconds.
class QuickClock {
 public:
  int64_t now_ns() {
    const int64_t time_ns = now_ns_if_set();
    return time_ns != 0 ? time_ns : set();
  }

  // 0 if it is time to read the real clock.
  int64_t now_ns_if_set() const {
    const uint64_t ticks = __builtin_ia32_rdtsc() - set_at_ticks_;
    if (ticks >= trusted_ticks_) [[unlikely]]
      return 0;
    return set_at_ns_ + static_cast<int64_t>(static_cast<float>(ticks) * ns_per_tick_);
  }

 private:
  static constexpr uint32_t kTicksBetweenSettings = 1 << 24;
  static constexpr uint64_t kMostTicksOfAReading = 1 << 14;  // Or the thread was interrupted.
  static constexpr float kMostNsPerTick = 2;                 // Or the counter has stood still.

  [[gnu::noinline, gnu::cold]] int64_t set() {
    const uint64_t before_ticks = __builtin_ia32_rdtsc();
    const int64_t now_ns = monotonic_ns();
    const uint64_t ticks = __builtin_ia32_rdtsc();
    if (ticks - before_ticks > kMostTicksOfAReading ||
        ticks - set_at_ticks_ < kTicksBetweenSettings)
      return now_ns;
    ns_per_tick_ =
        static_cast<float>(now_ns - set_at_ns_) / static_cast<float>(ticks - set_at_ticks_);
    trusted_ticks_ = set_at_ns_ != 0 && ns_per_tick_ < kMostNsPerTick ? kTicksBetweenSettings : 0;
    set_at_ticks_ = ticks;
    return set_at_ns_ = now_ns;
  }

  uint64_t set_at_ticks_ = 0;
  int64_t set_at_ns_ = 0;
  float ns_per_tick_ = 0;
  uint32_t trusted_ticks_ = 0;
};

}  // namespace stepscope::collector
