// The collector as a guest, and `record` as a wrapper.

#include <algorithm>

#include <fmt/format.h>

#include "base/files.h"
#include "import/spool/spool.h"
#include "job_fixture.h"
#include "record/repair.h"
#include "support/cli.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using RecordTest = JobTest;

TEST_F(RecordTest, CoversAllOfNvtxWithoutCuda) {
  record("all-of-nvtx push:unclosed");
  load();
  EXPECT_THAT(result.err, HasSubstr("did no CUDA work"));
  EXPECT_LT(figure("pop_without_push"), 0);
  ASSERT_THAT(range_names(),
              ElementsAre("registered", "wide é世😀", "registered", "crossing", "unclosed"));
  const auto detail_of = [&](const Range& range) {
    const RangeDetail& detail = trace.range_details[range.detail];
    return std::string(trace.strings[detail.domain]) + "=" +
           std::string(trace.strings[detail.payload]);
  };
  EXPECT_EQ(detail_of(trace.ranges[0]), "loader=-7");
  EXPECT_LE(trace.ranges[0].end_ns, trace.ranges[2].start_ns);
  EXPECT_GE(trace.ranges[1].end_ns, trace.ranges[3].start_ns);
  EXPECT_EQ(detail_of(trace.ranges[2]), "loader=0.25");
  EXPECT_EQ(trace.ranges[2].kind, RangeKind::kMark);
  EXPECT_EQ(trace.ranges[3].kind, RangeKind::kProcessWide);
  EXPECT_EQ(trace.thread_names.at(trace.ranges[0].thread), "trainer");
  EXPECT_THAT(quality_ids(), ElementsAre("unclosed-ranges"));
}

TEST_F(RecordTest, KeepsWhatNvmlGivesAndDoesWithoutTheRest) {
  environment.push_back("LD_LIBRARY_PATH=" + built_path("tests/fake_cuda").string() + ":" +
                        built_path("tests/fake_nvml").string());
  record("start launch:1 sleep-ms:700");
  ASSERT_GE(load().gpu_readings.size(), 2);
  const GpuReading& reading = trace.gpu_readings.back();
  EXPECT_EQ(reading.sm_clock_mhz, 1410);
  EXPECT_EQ(reading.clock_limits, 0x5);
  EXPECT_EQ(reading.processes, 1);
  EXPECT_NEAR(1e6 * reading.energy_mj / (reading.end_ns - reading.start_ns), 250, 100);
  EXPECT_EQ(reading.temperature_c, kUnknown);
  EXPECT_EQ(reading.power_mw, kUnknown);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_F(RecordTest, ARangePushedWithAPayloadTakesThePlainPop) {
  record("push:parent payload-push:child pop push:sibling pop pop");
  if (result.status == 77) GTEST_SKIP() << "this toolkit's NVTX has no payload extension";
  load();
  ASSERT_THAT(range_names(), ElementsAre("parent", "child", "sibling"));
  EXPECT_GE(trace.ranges[0].end_ns, trace.ranges[2].end_ns);
  EXPECT_EQ(trace.strings[trace.range_details[trace.ranges[1].detail].payload],
            R"({"layer":-3,"share":0.25,"tag":"a\"\u000az"})");
}

TEST_F(RecordTest, KeepsNcclsCollectivesAlsoInAWindowThatMissedTheCommunicator) {
  const std::string job =
      "start nccl-init:8 repeat:3 push:step nccl-allreduce:4096 nccl-exchange:512 sync pop end";
  for (const auto& [flags, steps] : {std::pair("", "3"), {"--skip-steps 1", "2"}}) {
    record(job, std::string("-f ") + flags);
    if (result.status == 77) GTEST_SKIP() << "this toolkit's NVTX has no payload extension";
    load();
    EXPECT_THAT(quality_ids(), IsEmpty());
    shell(R"("$STEPSCOPE" sql run.db --csv "SELECT c.name, c.bytes, group_name, group_size, peer,
               count(*) FROM collectives c JOIN launches l
               ON l.start_ns BETWEEN c.start_ns AND c.end_ns GROUP BY 1" | tail -n +2)");
    EXPECT_EQ(result.out, fmt::format("allreduce,4096,fedcba9876543210,8,,{0}\n"
                                      "recv,512,fedcba9876543210,8,1,{0}\n"
                                      "send,512,fedcba9876543210,8,1,{0}\n",
                                      steps));
  }
}

TEST_F(RecordTest, KeepsRangesHoweverDeepTheyNest) {
  record("repeat:600 push:deep end repeat:600 pop end push:after pop");
  load();
  EXPECT_EQ(trace.ranges.size(), 601);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_F(RecordTest, PreloadedIntoAnUnrelatedProgramItDoesNothing) {
  preload("sleep-ms:1 wait exit:7");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(RecordTest, TheLibraryShowsOnlyItsEntryPointsAndNeedsOnlyLibc) {
  shell(R"(nm -D --defined-only "$COLLECTOR" | cut -d' ' -f3 | LC_ALL=C sort)");
  EXPECT_EQ(
      result.out,
      "InitializeInjection\nInitializeInjectionNvtx2\nInitializeInjectionNvtxExtension\n_exit\n"
      "dlsym\nstepscope_begin_block\nstepscope_end_block\nstepscope_mark\nstepscope_pop_range\n"
      "stepscope_push_range\nstepscope_set_listening\n");
  shell(R"(readelf -d "$COLLECTOR" | grep NEEDED | grep -vE 'lib(c|m|dl|pthread)\.so|ld-linux')");
  EXPECT_EQ(result.out + result.err, "");
}

TEST_F(RecordTest, PassesStreamsArgumentsAndStatusThrough) {
  shell(R"(echo in | "$STEPSCOPE" record -o run.db -- sh -c 'cat; echo "$1"; exit 9' - '-o $x')");
  EXPECT_EQ(result.out, "in\n-o $x\n");
  EXPECT_EQ(result.status, 9);
  EXPECT_THAT(load().capture.command, HasSubstr("'-o $x'"));
}

TEST_F(RecordTest, PassesSignalsToTheProgram) {
  shell(R"("$STEPSCOPE" record -o run.db -- "$SCENARIO" push:a pop sleep-ms:500 time:up \
             sleep-ms:60000 > out &
           until [ -s out ]; do sleep 0.05; done; kill -TERM $!; wait $!)");
  EXPECT_EQ(result.status, 143);
  load();
  EXPECT_THAT(range_names(), ElementsAre("a"));
  EXPECT_THAT(quality_ids(), ElementsAre("cut-short", "job-stopped"));
}

TEST_F(RecordTest, ReplacesAnOutputOnlyWhenForced) {
  write_file(folder / "run.db", "precious");
  record("time:ran");
  expect_refusal(result, {"run.db", "--force"});
  preload("push:a pop exit:6");
  EXPECT_EQ(result.status, 6);
  EXPECT_THAT(result.err, HasSubstr("STEPSCOPE_FORCE=1"));
  EXPECT_EQ(read_file(folder / "run.db"), "precious");

  record("push:first pop", "--force");
  load();
  EXPECT_THAT(range_names(), ElementsAre("first"));
  environment.emplace_back("STEPSCOPE_FORCE=1");
  preload("push:second pop");
  load();
  EXPECT_THAT(range_names(), ElementsAre("second"));
  EXPECT_THAT(files(), ElementsAre("run.db"));
}

TEST_F(RecordTest, RefusesBadUsageBeforeTheProgramStarts) {
  for (const auto& [arguments, phrase] :
       {std::pair{"-o no/such/run.db -- echo ran", "cannot be written"},
        {"-o . --force -- echo ran", "not a regular file"},
        {"-o run.db -- no-such-program", "no-such-program"},
        {"-o run.db", "name a program"},
        {"--duration 0 -- echo ran", "--duration"},
        {"--graphs whole --skip-steps 1 -- echo ran", "traced whole only if"},
        {"--graphs whole --duration 1 -- echo ran", "traced whole only if"},
        {"-o %r/run.db -- echo ran", "in a folder's name"},
        {"--delay nan -- echo ran", "--delay"},
        {"--every 1 --duration 2 -- echo ran", "shorter than the interval"}}) {
    shell(std::string(R"("$STEPSCOPE" record )") + arguments);
    expect_refusal(result, {phrase});
    EXPECT_THAT(files(), IsEmpty());
  }
}

TEST_F(RecordTest, APreloadedProgramRunsOnWhateverIsWrong) {
  for (const char* fault : {"STEPSCOPE_OUTPUT=no/such/run.db", "STEPSCOPE_DELAY=soon"}) {
    shell(std::string(fault) +
          R"( LD_PRELOAD="$COLLECTOR" "$SCENARIO" push:a start launch:9 exit:6)");
    EXPECT_EQ(result.status, 6);
    EXPECT_THAT(result.err, HasSubstr("not recording"));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1);
    EXPECT_THAT(files(), IsEmpty());
  }
}

TEST_F(RecordTest, AFullDiskStopsOnlyTheRecording) {
  shell(R"("$STEPSCOPE" record -o run.db -- sh -c 'ulimit -f 200
           "$SCENARIO" start repeat:10 launch:1000 sync sleep-ms:30 end time:finished')");
  EXPECT_EQ(result.status, 0);
  EXPECT_GT(figure("finished"), 0);
  EXPECT_THAT(result.err, HasSubstr("recording has stopped"));
  load();
  EXPECT_GT(kernel_count(), 0);
  EXPECT_THAT(quality_ids(), Contains("cut-short"));
}

TEST_F(RecordTest, KeepsTheSpoolIfTheRecordingCannotBeWritten) {
  shell(R"(ulimit -f 8; "$STEPSCOPE" record -o run.db -- "$SCENARIO" start launch:5 sync)");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("kept in run.db.spool"));
  repair_run(folder / "run.db");
  load();
  EXPECT_EQ(kernel_count(), 5);
}

TEST_F(RecordTest, NeverWritesToADescriptorThatTheHostReused) {
  record("push:a pop sleep-ms:300 reuse-descriptors:hosts push:b pop");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(read_file(folder / "hosts"), "");
  load();
  EXPECT_THAT(quality_ids(), ElementsAre("cut-short"));
}

TEST_F(RecordTest, TheNextCommandFinishesWhatAKilledRecordLeft) {
  shell(R"("$STEPSCOPE" record -o run.db -- "$SCENARIO" start launch:40 sleep-ms:300 \
             signal-parent:9 launch:2 sync | cat
           stat -c %a run.db.spool run.db.spool/*)");
  EXPECT_EQ(result.out, "700\n600\n600\n");
  shell(R"("$STEPSCOPE" report run.db)");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(files(), ElementsAre("run.db"));
  load();
  EXPECT_EQ(kernel_count(), 42);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_F(RecordTest, AKilledJobThatWasToReplaceARecordingStillDoes) {
  record("start launch:7 sync");
  shell(
      R"("$STEPSCOPE" record -f -o run.db -- "$SCENARIO" start launch:40 signal-parent:9 sync | cat
           "$STEPSCOPE" report run.db)");
  EXPECT_THAT(files(), ElementsAre("run.db"));
  load();
  EXPECT_EQ(kernel_count(), 40);
}

TEST_F(RecordTest, TheStepInWhichAJobDiesIsPartial) {
  record(
      "start repeat:4 push:step launch:5 sync pop end push:step launch:5 sync sleep-ms:1000 "
      "raise:9");
  const Json steps = stepscope_json({"report", folder / "run.db"})["steps"]["items"];
  ASSERT_EQ(steps.size(), 5);
  EXPECT_EQ(steps[3]["phase"], "steady");
  EXPECT_EQ(steps[4]["phase"], "partial");
}

TEST_F(RecordTest, AJobWithStepsButNoKernelsCanBeTracked) {
  record("repeat:5 push:step sleep-ms:2 pop end");
  shell(R"(for commit in a b c d; do
             "$STEPSCOPE" track add history.db run.db --name cpu --commit $commit --branch main || exit
           done
           "$STEPSCOPE" dashboard history.db -o site &&
           "$STEPSCOPE" track check history.db run.db --name cpu --commit e --base-branch main)");
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST_F(RecordTest, ARunningJobCanBeReadButNotRecordedOver) {
  shell(R"("$STEPSCOPE" record -o run.db -- "$SCENARIO" start launch:40 sleep-ms:700 time:up \
             sleep-ms:60000 > out 2>&1 &
           until [ -s out ]; do sleep 0.05; done
           "$STEPSCOPE" report run.db --json
           "$STEPSCOPE" record -o run.db --force -- true; kill $!; wait)");
  EXPECT_THAT(result.out, HasSubstr("still-running"));
  EXPECT_THAT(result.out, HasSubstr(R"("kernels": 40)"));
  EXPECT_THAT(result.err, HasSubstr("being recorded by another job"));
  load();
  EXPECT_EQ(kernel_count(), 40);
}

TEST_F(RecordTest, APreloadedJobThatIsKilledStillEndsInARecording) {
  preload("start launch:40 sleep-ms:700 raise:9");
  repair_run(folder / "run.db");
  load();
  EXPECT_EQ(kernel_count(), 40);
  EXPECT_THAT(quality_ids(), ElementsAre("cut-short"));
}

TEST_F(RecordTest, WaitsForAProcessLeftInTheBackground) {
  shell(R"("$STEPSCOPE" record -o run.db -- sh -c '
           "$SCENARIO" start time:up sleep-ms:400 launch:8 sync > out &
           until [ -s out ]; do sleep 0.02; done')");
  load();
  EXPECT_EQ(kernel_count(), 8);
}

}  // namespace
}  // namespace stepscope::test
