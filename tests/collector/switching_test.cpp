// Tracing must not be switched while another thread is in the driver. A real CUPTI then hangs or
// crashes now and then, and the fake one crashes every time.

#include <set>

#include "job_fixture.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::IsEmpty;

TEST_P(TracingTest, WindowsMayOpenAndCloseWhileAThreadIsInACall) {
  record("start repeat:60 launch:300 hold-us:20000 sync end", "--every 0.1 --duration 0.03");
  load();
  EXPECT_GE(trace.gaps.size(), 5);
  std::set<Index> launches;
  for (const GpuWork& kernel : trace.work) launches.insert(kernel.call);
  EXPECT_FALSE(launches.contains(kNoIndex));
  EXPECT_EQ(launches.size(), trace.work.size());
  EXPECT_GT(kernel_count(), 300);
  EXPECT_LT(trace.calls.size(), 60 * 300 * 3 / 4);
  ASSERT_FALSE(trace.stalls.empty());
  EXPECT_GT(trace.stalls.back().end_ns, trace.gaps[2].end_ns);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, WindowsMayOpenAndCloseWhileAContextIsMade) {
  record(
      "start repeat:4 repeat:20 launch:10 transfer:64 capture:5 replay sync sleep-ms:2 end reset "
      "end",
      "--every 0.01 --duration 0.005");
  load();
  EXPECT_EQ(result.status, 0);
  EXPECT_GT(kernel_count(), 0);
  EXPECT_GE(trace.gaps.size(), 4);
  EXPECT_THAT(quality_ids(), testing::Not(Contains("cut-short")));
}

TEST_P(TracingTest, WindowsMayOpenAndCloseWhileManyThreadsAreInTheDriver) {
  // The other profiler keeps CUPTI's subscription when it stops.
  for (const std::string prelude : {"", "rival-start rival-stop sleep-ms:700"}) {
    record("give-up-after-s:30 start capture:5 " + prelude +
               " aside repeat:800 replay launch:2 sync sleep-ms:1 end end "
               "threads:3 repeat:800 launch:20 sync sleep-ms:1 end transfer:64 end sleep-ms:300",
           "--force --every 0.004 --duration 0.002");
    load();
    EXPECT_EQ(result.status, 0) << prelude;
    EXPECT_GE(trace.gaps.size(), 20);
    EXPECT_GT(kernel_count(), 1000);
    EXPECT_THAT(quality_ids(), Each("other-profiler"));
  }
}

TEST_P(TracingTest, AWindowWaitsForAThreadThatIsHeldUpInALaunch) {
  record("give-up-after-s:30 start repeat:8 hold-us:50000 launch:1100 end sync",
         "--every 0.01 --duration 0.005");
  load();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, HearsTheProfilerApiRightAfterAnotherProfiler) {
  record(
      "start profiler-start launch:3 sync rival-start rival-stop profiler-stop sleep-ms:1000 "
      "launch:50 "
      "rival-start rival-stop profiler-start sleep-ms:1000 launch:7 sync",
      "--profiler-api");
  load();
  EXPECT_EQ(kernel_count(), 10);
}

TEST_P(TracingTest, GoesOnAfterAnotherClientSubscribesOrLeaves) {
  environment.emplace_back("FAKE_CUPTI_VERSION=130301");  // Where that stops all tracing.
  record(
      "start launch:3 sync rival-subscribe sleep-ms:900 launch:20 sync rival-unsubscribe "
      "sleep-ms:900 launch:100 sync");
  load();
  EXPECT_EQ(kernel_count(), 123);
  EXPECT_THAT(quality_ids(), Each("other-profiler"));
}

TEST_P(TracingTest, WindowsCloseUnderASubscriberWithoutACallback) {
  record("start rival-subscribe sleep-ms:900 repeat:3 push:step launch:7 pop end sync",
         "--take-steps 1");
  load();
  EXPECT_EQ(kernel_count(), 7);
}

TEST_P(TracingTest, AfterAnotherProfilerTheGraphsOfKernelsCountAsLost) {
  record(
      "start capture-for-device:3 rival-start launch:1 sync rival-stop sleep-ms:1500 replay sync");
  load();
  const bool is_whole = std::ranges::count(trace.work, WorkKind::kGraph, &GpuWork::kind) > 0;
  EXPECT_NE(is_whole, trace.quality.has("device-graphs-missed"));
}

}  // namespace
}  // namespace stepscope::test
