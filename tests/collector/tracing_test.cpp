#include <algorithm>
#include <set>

#include "job_fixture.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST_P(TracingTest, CountsEveryKernelAndJoinsItToItsLaunch) {
  record("start launch:12345 sync");
  load();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("12,345 kernels"));
  ASSERT_EQ(kernel_count(), 12345);
  EXPECT_EQ(std::ranges::count(trace.calls, CallKind::kLaunch, &Call::kind), 12345);
  EXPECT_EQ(std::ranges::count(trace.calls, CallKind::kSync, &Call::kind), 1);
  EXPECT_THAT(quality_ids(), IsEmpty());
  EXPECT_THAT(files(), ElementsAre("run.db"));

  const GpuWork& kernel = trace.work.back();
  const KernelConfig& config = trace.config_of(kernel);
  EXPECT_EQ(trace.name_of(kernel), "scenario::empty_kernel()");
  EXPECT_THAT(config.grid, ElementsAre(2, 3, 4));
  EXPECT_THAT(config.block, ElementsAre(32, 2, 1));
  EXPECT_EQ(config.dynamic_shared_bytes, 1024);
  EXPECT_GT(config.registers, 0);
  const Thread& launcher = trace.threads[trace.calls[kernel.call].thread];
  EXPECT_EQ(launcher.tid, launcher.pid);
  ASSERT_NE(trace.device_of(kernel), nullptr);
  EXPECT_GT(trace.device_of(kernel)->sm_count, 0);
  EXPECT_NE(trace.capture.driver_version, "");
}

TEST_P(TracingTest, PreloadingGivesTheSameFileByExitAndShowsTheHostNoChild) {
  preload("push:early pop start launch:500 sync wait");
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(figure("waited_for"), -1);
  EXPECT_THAT(files(), ElementsAre("run.db"));
  load();
  EXPECT_EQ(kernel_count(), 500);
  EXPECT_THAT(range_names(), ElementsAre("early"));
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, RecordsCopiesMemsetsAndAllocations) {
  record("start transfer:70000");
  load();
  std::vector<Transfer> transfers;
  transfers.reserve(trace.work.size());
  for (const GpuWork& item : trace.work) transfers.push_back(trace.transfers[item.detail]);
  EXPECT_THAT(transfers,
              ElementsAre(Transfer{70000, CopyDirection::kHostToDevice, HostMemory::kPageable},
                          Transfer{70000},
                          Transfer{70000, CopyDirection::kDeviceToHost, HostMemory::kPinned}));
  EXPECT_EQ(std::ranges::count(trace.work, WorkKind::kMemset, &GpuWork::kind), 1);
  EXPECT_EQ(std::ranges::count(trace.calls, CallKind::kAlloc, &Call::kind), 2);
  EXPECT_EQ(std::ranges::count(trace.calls, CallKind::kFree, &Call::kind), 2);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, ALaunchBehindALongKernelShowsItsSpinWait) {
  // The fake's launches compete with other tests for the CPU, and must fill the queue in time.
  const std::string hold = platform.is_fake ? "hold-us:500000" : "hold-us:60000";
  record("start launch:1 hold-us:1 sync " + hold + " timed-launch:4000 sync", "--stacks");
  load();
  const auto spin_ns = [](const Overhead& overhead) {
    return overhead.kind == OverheadKind::kSpinWait ? overhead.duration_ns() : 0;
  };
  if (!platform.is_fake && !trace.capture.records_spin_waits) GTEST_SKIP() << "CUPTI before 12.4";
  ASSERT_FALSE(trace.overheads.empty());
  const Overhead spin = std::ranges::max(trace.overheads, {}, spin_ns);
  const auto seen_ns = static_cast<double>(figure("longest_launch_ns"));
  RecordProperty("program_ns", std::to_string(figure("longest_launch_ns")));
  RecordProperty("recorded_ns", std::to_string(spin_ns(spin)));
  EXPECT_NEAR(static_cast<double>(spin_ns(spin)), seen_ns, 0.05 * seen_ns);
  ASSERT_NE(spin.call, kNoIndex);
  EXPECT_EQ(trace.calls[spin.call].kind, CallKind::kLaunch);

  ASSERT_EQ(std::ranges::count(trace.stalls, spin.call, &Stall::call), 1);
  const Stall& stall = *std::ranges::find(trace.stalls, spin.call, &Stall::call);
  EXPECT_GT(static_cast<double>(stall.cpu_ns), platform.is_fake ? 0 : 0.8 * seen_ns);
  EXPECT_THAT(std::string(trace.strings[stall.stack]), HasSubstr("scenario::gpu::launch_empty()"));
}

TEST_P(TracingTest, ALongSyncShowsItsCpuTime) {
  record("start hold-us:1 sync hold-us:300000 sync");
  load();
  ASSERT_FALSE(trace.stalls.empty());
  const Stall& stall = trace.stalls.back();
  ASSERT_NE(stall.call, kNoIndex);
  EXPECT_EQ(trace.calls[stall.call].kind, CallKind::kSync);
  const bool spun = stall.cpu_ns > (stall.end_ns - stall.start_ns) / 2;
  EXPECT_EQ(spun, !platform.is_fake);  // The real driver spins by default; the fake one sleeps.
  EXPECT_EQ(stall.stack, kEmptyString);
}

TEST_P(TracingTest, ManyThreadsLaunchAtOnce) {
  record("start threads:8 repeat:20 push:batch launch:100 pop end sync end");
  load();
  EXPECT_EQ(kernel_count(), 16000);
  EXPECT_EQ(trace.ranges.size(), 160);
  std::set<Index> launchers;
  for (const GpuWork& kernel : trace.work) launchers.insert(trace.calls.at(kernel.call).thread);
  EXPECT_EQ(launchers.size(), 8);
  for (const Range& range : trace.ranges) EXPECT_TRUE(launchers.contains(range.thread));
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, TracesGraphsByNodeOrWhole) {
  const std::string actions = "start capture:40 repeat:3 replay end sync";
  record(actions);
  load();
  ASSERT_EQ(kernel_count(), 120);
  EXPECT_NE(trace.work.back().graph_id, 0);
  EXPECT_EQ(trace.calls.at(trace.work.back().call).kind, CallKind::kGraphLaunch);
  EXPECT_THAT(quality_ids(), IsEmpty());

  record(actions, "--force --graphs whole");
  load();
  EXPECT_EQ(kernel_count(), 0);
  EXPECT_EQ(std::ranges::count(trace.work, WorkKind::kGraph, &GpuWork::kind), 3);
}

TEST_P(TracingTest, TracesGraphsWholeOnceAKernelMayLaunchOne) {
  record("start launch:2 capture-for-device:4 replay sync capture:4 repeat:2 replay end sync");
  load();
  EXPECT_EQ(kernel_count(), 2);
  EXPECT_EQ(std::ranges::count(trace.work, WorkKind::kGraph, &GpuWork::kind), 3);
  EXPECT_THAT(quality_ids(), Not(Contains("device-graphs-missed")));
}

TEST_P(TracingTest, CountsAsLostWhatAKernelMayLaunchUnseen) {
  for (const auto& [before, flags] :
       {std::pair{"capture:4", "--force"}, {"", "--force --duration 60"}}) {
    record(std::string("start ") + before + " capture-for-device:4 replay sync", flags);
    load();
    EXPECT_THAT(quality_ids(), Contains("device-graphs-missed")) << flags;
    EXPECT_TRUE(std::ranges::any_of(trace.quality.notes(), &QualityNote::records_lost)) << flags;
  }
}

TEST_P(TracingTest, ExitWithoutASyncKeepsEveryKernel) {
  record("start launch:300 hold-us:50000 launch:10 exit:3");
  load();
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(kernel_count(), 311);
  EXPECT_THAT(quality_ids(), ElementsAre("job-failed"));
}

TEST_P(TracingTest, ExitDoesNotWaitForAnEndlessKernel) {
  record("start launch:300 sync hold-us:3000000 exit:0");
  load();
  EXPECT_EQ(std::ranges::count(trace.work, true, &GpuWork::timed), 300);
  EXPECT_THAT(quality_ids(), Contains("invalid-gpu-times"));
}

TEST_P(TracingTest, ExitWhileAnotherThreadLaunchesEndsWhole) {
  // Only the driver API allows it: the runtime takes itself apart under such a thread.
  if (platform.program != "scenario_driver") GTEST_SKIP() << "not for the runtime API";
  record(
      "give-up-after-s:30 start capture:5 aside repeat:100000 replay launch:9 sync end end "
      "sleep-ms:300 exit:3");
  load();
  EXPECT_EQ(result.status, 3);
  EXPECT_GT(kernel_count(), 0);
  // CUPTI writes the last call's record after we have heard it end.
  EXPECT_THAT(quality_ids(), testing::Each(testing::AnyOf("work-without-launch", "job-failed")));
}

TEST_P(TracingTest, ExitFromASignalHandlerKeepsEveryKernel) {
  record("exit-on-sigint start launch:300 sync raise:2");
  load();
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(kernel_count(), 300);
  EXPECT_THAT(quality_ids(), ElementsAre("job-failed"));
}

TEST_P(TracingTest, AViolentEndKeepsAllButTheLastSecond) {
  for (const auto& [end, status] : {std::pair{"raise:9", 137}, {"raise:11", 139}, {"_exit:4", 4}}) {
    record(std::string("start launch:300 sleep-ms:1000 ") + end, "--force");
    load();
    EXPECT_EQ(result.status, status);
    EXPECT_EQ(kernel_count(), 300) << end;
    EXPECT_THAT(quality_ids(), ElementsAre("cut-short", "job-failed"));
    EXPECT_THAT(result.err, HasSubstr("cut short"));
  }
}

TEST_P(TracingTest, AKillLosesLittleWhileTheQueueIsFull) {
  // The first thousand long kernels go in at once, and run for longer than the loss may be.
  for (const auto& [name, prelude] :
       {std::pair{"from_rest", ""}, {"after_storm", "launch:20000 sync"}}) {
    record(std::string("start ") + prelude + " repeat:1450 hold-us:5000 end time:killed raise:9",
           "--force");
    load();
    ASSERT_FALSE(trace.work.empty());
    const int64_t lost_ns =
        figure("killed") - *trace.capture.clock_origin_unix_ns - trace.work.back().end_ns;
    RecordProperty(std::string("lost_ns_") + name, std::to_string(lost_ns));
    EXPECT_LT(lost_ns, 1'200'000'000) << name;
  }
}

TEST_P(TracingTest, ADeviceFaultIsNamedAndEarlierKernelsStay) {
  record("start launch:300 sync sleep-ms:500 fault sync");
  load();
  EXPECT_GE(std::ranges::count(trace.work, true, &GpuWork::timed), 300);
  EXPECT_THAT(quality_ids(), Contains("device-fault"));
}

TEST_P(TracingTest, SurvivesADeviceReset) {
  record("start launch:100 sync reset launch:100 sync");
  load();
  EXPECT_EQ(kernel_count(), 200);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, AForkedChildNeitherHangsNorRecords) {
  record("start launch:100 fork push:worker pop end launch:100 sync");
  load();
  EXPECT_EQ(figure("child_status"), 0);
  EXPECT_EQ(kernel_count(), 200);
  EXPECT_THAT(range_names(), IsEmpty());
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, AChildForkedBeforeCudaStartsIsRecorded) {
  record("push:parent pop fork start push:child launch:70 sync pop end");
  load();
  EXPECT_EQ(kernel_count(), 70);
  EXPECT_THAT(range_names(), ElementsAre("parent", "child"));
  EXPECT_EQ(trace.process_names.size(), 2);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_P(TracingTest, AScriptsProgramsEndInOneFileEitherWay) {
  const std::string script =
      R"( -c '"$SCENARIO" start launch:10 sync; cd /; "$SCENARIO" start launch:200 sync &
              "$SCENARIO" start launch:3000 sync; wait')";
  for (const char* start : {R"("$STEPSCOPE" record -o run.db -- sh)",
                            R"(STEPSCOPE_OUTPUT=run.db LD_PRELOAD="$COLLECTOR" sh)",
                            R"(STEPSCOPE_OUTPUT=run.db LD_PRELOAD="$COLLECTOR" bash)"}) {
    shell(start + script);
    EXPECT_THAT(files(), ElementsAre("run.db")) << start;
    load();
    EXPECT_EQ(kernel_count(), 3210);
    EXPECT_EQ(trace.process_names.size(), 3);
    EXPECT_THAT(quality_ids(), IsEmpty());
    std::filesystem::remove(folder / "run.db");
  }
}

}  // namespace
}  // namespace stepscope::test
