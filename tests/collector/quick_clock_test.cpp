#include "watch/quick_clock.h"

#include <gtest/gtest.h>

#include <chrono>
#include <random>
#include <thread>

namespace stepscope::collector {

int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

namespace {

TEST(QuickClock, StaysWithTheRealClockThroughShortAndLongPauses) {
  constexpr int64_t kSlackNs = 50 * kMicrosecond;
  std::mt19937 random(1);
  QuickClock clock;
  for (int reading = 0; reading < 200; ++reading) {
    std::this_thread::sleep_for(std::chrono::microseconds(1 << random() % 14));
    const int64_t before_ns = monotonic_ns();
    const int64_t quick_ns = clock.now_ns();
    ASSERT_GE(quick_ns, before_ns - kSlackNs) << reading;
    ASSERT_LE(quick_ns, monotonic_ns() + kSlackNs) << reading;
  }
}

}  // namespace
}  // namespace stepscope::collector
