#include <algorithm>

#include "job_fixture.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

bool overlaps_a_gap(const Trace& trace, const Range& range) {
  return std::ranges::any_of(trace.gaps, [&](const Gap& gap) {
    return gap.start_ns < range.end_ns && range.start_ns < gap.end_ns;
  });
}

TEST_P(TracingTest, TakesARangeOfStepsWhileTheHostRunsAhead) {
  record(
      "start repeat:2 push:step launch:7 pop end "
      "repeat:3 push:step#1 hold-us:20000 push:step_inner launch:99 pop pop end "
      "repeat:2 push:step launch:7 pop end sync",
      "--skip-steps 2 --take-steps 3");
  load();
  EXPECT_EQ(kernel_count(), 300);
  EXPECT_EQ(trace.ranges.size(), 6);
  for (const Range& range : trace.ranges) EXPECT_FALSE(overlaps_a_gap(trace, range));
  EXPECT_THAT(gap_reasons(), ElementsAre("before the chosen steps", "after the chosen steps"));
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, ObeysTheProfilerApiOnlyWhenAsked) {
  const std::string actions =
      "start launch:7 repeat:2 profiler-start launch:100 profiler-stop launch:9 end sync";
  record(actions, "--profiler-api");
  load();
  EXPECT_EQ(kernel_count(), 200);
  EXPECT_EQ(trace.gaps.size(), 3);
  EXPECT_THAT(quality_ids(), IsEmpty());

  record(actions, "--force");
  load();
  EXPECT_EQ(kernel_count(), 225);
}

TEST_P(TracingTest, DelayAndDurationBoundTheWindow) {
  const int delay_s = platform.is_fake ? 1 : 4;  // A real driver takes a while to start.
  record("start repeat:" + std::to_string(50 * delay_s + 40) +
             " push:step launch:10 sync pop sleep-ms:20 end",
         "--delay " + std::to_string(delay_s) + " --duration 0.4");
  load();
  ASSERT_THAT(gap_reasons(),
              ElementsAre("before the delay was over", "after the duration was over"));
  EXPECT_GE(trace.gaps[0].end_ns, delay_s * 1'000'000'000LL);
  EXPECT_GE(trace.gaps[1].start_ns, delay_s * 1'000'000'000LL + 400'000'000);
  EXPECT_GT(kernel_count(), 0);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, AlwaysOnKeepsWholeStepsInEachWindow) {
  record("start repeat:150 push:step launch:50 sync pop sleep-ms:10 end",
         "--every 0.4 --duration 0.15");
  load();
  EXPECT_GE(trace.gaps.size(), 3);
  EXPECT_THAT(gap_reasons(), Each("between windows"));
  int whole_steps = 0;
  for (const Range& step : trace.ranges) {
    if (overlaps_a_gap(trace, step)) continue;
    EXPECT_EQ(kernels_within(step), 50);
    ++whole_steps;
  }
  EXPECT_GT(whole_steps, 3);
  EXPECT_LT(whole_steps, 120);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, AGraphMadeAfterTheWindowIsSoonLeftAlone) {
  record("start push:step launch:1 pop capture:10 repeat:100 replay sync sleep-ms:15 end",
         "--take-steps 1");
  load();
  EXPECT_LT(kernel_count(), 600);
}

TEST_P(TracingTest, AlwaysOnDiscardsOldWindowsToStayUnderItsCap) {
  record(
      "start repeat:150 push:old launch:20 sync pop sleep-ms:10 end "
      "repeat:100 push:new launch:20 sync pop sleep-ms:10 end",
      "--every 0.2 --duration 0.1 --max-disk 0.02");
  load();
  EXPECT_THAT(gap_reasons(), Contains("discarded to stay under the disk cap"));
  ASSERT_FALSE(trace.ranges.empty());
  EXPECT_EQ(range_names().back(), "new");
  EXPECT_LT(std::ranges::count(range_names(), "old"), 20);
  EXPECT_FALSE(trace.devices.empty());
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, StopsAtTheDiskCap) {
  record("start repeat:100 launch:200 sync sleep-ms:10 end", "--max-disk 0.05");
  load();
  EXPECT_THAT(gap_reasons(), ElementsAre("the disk cap was reached"));
  EXPECT_THAT(result.err, HasSubstr("stopped at the cap"));
  EXPECT_GT(kernel_count(), 0);
  EXPECT_LT(kernel_count(), 20000);
}

TEST_P(TracingTest, GraphsOutliveEverySwitchOfTracing) {
  record("start capture:10 repeat:4 push:step replay pop end sync",
         "--skip-steps 1 --take-steps 2");
  load();
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(kernel_count(), 20);

  record("start capture:10 repeat:4 push:step replay pop end sync", "-f --take-steps 2");
  load();
  EXPECT_EQ(kernel_count(), 20);

  record(
      "start capture:10 replay rival-start replay capture:20 replay sync rival-stop "
      "sleep-ms:1000 replay sync",
      "-f --graphs whole");
  load();
  EXPECT_EQ(result.status, 0);
  if (figure("rival_cupti_version") >= 130500) {  // Graphs stay whole.
    EXPECT_EQ(std::ranges::count(trace.work, WorkKind::kGraph, &GpuWork::kind), 2);
    return;
  }
  // Early versions add a kernel of their own to a graph that they trace whole.
  EXPECT_GE(figure("rival_kernels"), 30);
  EXPECT_LE(figure("rival_kernels"), figure("rival_cupti_version") < 22 ? 31 : 30);
  EXPECT_EQ(kernel_count(), 20);
}

TEST_P(TracingTest, MakesWayForAnotherProfilerAndResumes) {
  for (const std::string rival : {"rival-start", "rival-start:own-clock"}) {
    record("start launch:100 repeat:2 " + rival +
               " launch:50 sync rival-stop sleep-ms:1000 push:after launch:100 sync pop end",
           "--force");
    load();
    EXPECT_EQ(figure("rival_subscribed"), 1);
    EXPECT_EQ(figure("rival_kernels"), 100);
    EXPECT_EQ(figure("rival_foreign_buffers"), 0);
    EXPECT_EQ(figure("rival_callbacks"), 200);  // Around each of its launches, and nothing else.
    EXPECT_EQ(kernel_count(), 300);
    EXPECT_THAT(gap_reasons(), ElementsAre(HasSubstr("another profiler"), HasSubstr("another")));
    ASSERT_EQ(trace.ranges.size(), 2) << rival;
    for (const Range& range : trace.ranges) EXPECT_EQ(kernels_within(range), 100) << rival;
    EXPECT_NEAR(static_cast<double>(trace.work.back().end_ns),
                static_cast<double>(trace.ranges.back().end_ns), 1e8);
    EXPECT_THAT(quality_ids(), ElementsAre("other-profiler"));
  }
}

}  // namespace
}  // namespace stepscope::test
