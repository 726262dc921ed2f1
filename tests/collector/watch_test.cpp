// `stepscope watch` on the fake driver, which crashes if CUPTI is detached at an unsafe moment.

#include <fmt/format.h>

#include "base/files.h"
#include "job_fixture.h"
#include "support/cli.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kStep = " push:step launch:5 hold-us:2000 sync pop ";

class Watch : public JobTest {
 protected:
  // In the script, `start FLAGS -- ACTIONS` runs a scenario in the background, `await TEXT` waits
  // until a status has that, and `finish` makes the file "stop" and waits for the job.
  void script(const std::string& text) {
    shell(R"(start() {
               flags=; while [ "$1" != -- ]; do flags="$flags $1"; shift; done; shift
               setsid $STEPSCOPE watch -o job $flags -- $SCENARIO give-up-after-s:60 "$@" & job=$!
             }
             await() {
               until grep -qs "$1" job/$2*/status.json; do kill -0 $job || exit 9; sleep 0.02; done
             }
             finish() { touch stop; wait $job; }
             set -e; )" +
          text);
    ASSERT_EQ(result.status, 0) << result.err;
  }

  void watch(const std::string& actions, const std::string& flags = "--only-on-request") {
    script(fmt::format("start {} -- {}; wait $job", flags, actions));
  }

  Json report() const { return stepscope_json({"report", folder / "job"}); }
  Json process() const { return report()["processes"].at(0); }
  std::string page(const std::string& format = "--markdown") const {
    return run_stepscope({"report", folder / "job", format}).out;
  }
};

TEST_F(Watch, TimesMarkedStepsOnTheGpuWhileTheHostRunsAhead) {
  watch("start hold-us:300000 repeat:40 push:step launch:10 hold-us:4990 pop end sync");
  const Json found = process();
  EXPECT_EQ(found["step_source"], "markers");
  EXPECT_EQ(found["steps"], 40);
  EXPECT_EQ(found["launches"], 1 + 40 * 11);
  EXPECT_EQ(found["state"], "exited");
  EXPECT_NEAR(found["median_ns"], 5'000'000, 1000);  // The fake GPU's times are worked out.
  EXPECT_THAT(found["captures"], IsEmpty());
}

TEST_F(Watch, InfersStepsOfKernelsAndOfGraphs) {
  for (const std::string step : {"launch:7 hold-us:100 transfer:8", "replay sync"}) {
    watch("start capture:9 repeat:60 " + step + " sleep-ms:2 end", "--force --only-on-request");
    const Json found = process();
    EXPECT_EQ(found["step_source"], "inferred");
    EXPECT_EQ(found["steps"], 59) << step;  // From one anchor to the next.
    EXPECT_EQ(found["launches"], step == "replay sync" ? 60 : 60 * 8);
  }
}

TEST_F(Watch, InfersEachReplayOfAGraphWhateverTheSyncs) {
  for (const int replays : {2, 3, 4, 6, 12}) {
    watch(fmt::format("start capture:3 repeat:{} repeat:{} replay sleep-ms:1 end sync end",
                      120 / replays, replays),
          "--force --only-on-request");
    EXPECT_EQ(process()["steps"], 119) << replays;
  }
}

TEST_F(Watch, TakesNoInferredStepTimeFromAHostThatRunsAhead) {
  for (const std::string step : {"launch:5 hold-us:5000", "launch:5 repeat:5 hold-us:1000 end"}) {
    watch("start repeat:400 " + step + " end sync", "--force --only-on-request");
    const Json found = process();
    EXPECT_THAT(found["changes"], IsEmpty()) << step;
    EXPECT_THAT(result.err, Not(HasSubstr("has slowed")));
    EXPECT_NEAR(found["median_ns"], 5'005'000, 2000) << step;
  }
}

TEST_F(Watch, ASyncInEveryTenthStepIsNoStall) {
  const std::string step = " push:step launch:1 hold-us:30000 ";
  watch("start repeat:5 repeat:9" + step + "pop end" + step + "sync pop end");
  const Json steps = report()["step_times"];
  ASSERT_EQ(steps.size(), 50);
  for (const int before_sync : {8, 18, 28, 38, 48})
    EXPECT_NEAR(steps[before_sync]["cycle_ns"], 30'000'000, 10'000'000);
  EXPECT_GT(steps[19]["cycle_ns"], 20'000'000);
}

TEST_F(Watch, StepsThatTheGpuNeverFinishedHaveNoTime) {
  const std::string steps = " repeat:30 push:step hold-us:2000 pop end ";
  watch("start hold-us:200000" + steps + "hold-us:50000000" + steps + "sleep-ms:600 _exit:0");
  const Json found = process();
  EXPECT_EQ(found["steps"], 60);
  EXPECT_NEAR(found["cycle_ns"], 2'000'000, 500'000);
  EXPECT_THAT(run_stepscope({"report", folder / "job", "--csv", "steps"}).out,
              testing::EndsWith(",unfinished\n"));
}

TEST_F(Watch, LosesNoneOfManyVeryShortSteps) {
  watch("start repeat:5000 push:step hold-us:30 pop end sync sleep-ms:300");
  EXPECT_EQ(process()["steps"], 5000);
}

TEST_F(Watch, ALongQueueThatMovesIsNoHang) {
  watch("start repeat:100 hold-us:20000 end sync", "--only-on-request --hang-after 1");
  EXPECT_THAT(process()["hangs"], IsEmpty());
}

TEST_F(Watch, CapturesHealthyAndSlowStepsAndNamesTheCause) {
  script(R"(start --capture-gap 0 --capture-steps 8 -- start \
              until:trouble push:step launch:5 hold-us:4000 sync pop end \
              until:stop push:step launch:5 hold-us:16000 sync pop end
            await healthy; touch trouble; await '"slow"'
            $STEPSCOPE report job > while-running; finish)");
  const Json found = report();
  const Json& explained = found["explained"].at(0);
  EXPECT_THAT(explained["cause"].get<std::string>(), HasSubstr("hold_kernel"));
  EXPECT_NEAR(explained["comparison"]["changes"].at(0)["delta_ns"], 12'000'000, 1000);
  EXPECT_THAT(found["changes"].dump(), HasSubstr("hold_kernel"));
  EXPECT_THAT(found["quality"], IsEmpty());
  EXPECT_THAT(read_file(folder / "while-running"), HasSubstr("hold_kernel"));
  EXPECT_THAT(result.err, HasSubstr("has slowed to"));
  EXPECT_THAT(page("--html"), HasSubstr(R"(data-kind="steps")"));
}

TEST_F(Watch, ACaptureThatASlowdownOvertakesIsNotTheHealthyOne) {
  script(R"(start -- start hold-us:600000 repeat:150 push:step hold-us:2000 pop end \
              until:stop push:step hold-us:3000 pop end
            await '"reason"'; kill -s KILL -- -$job; wait)");
  EXPECT_EQ(process()["captures"].at(0)["reason"], "slow");
}

TEST_F(Watch, ACaptureWaitsForAGpuThatIsFarBehindItsHost) {
  script(R"(start --only-on-request --capture-steps 8 -- start \
              until:stop repeat:30 push:step hold-us:30000 pop end sync end
            await markers; $STEPSCOPE watch --capture job; finish)");
  const Json steps = stepscope_json({"report", process()["captures"].at(0)["file"]})["steps"];
  EXPECT_GE(std::ranges::count(texts_of(steps["items"], "phase"), "steady"), 8);
}

TEST_F(Watch, ReadsTheGpuBetweenCaptures) {
  environment.push_back(fmt::format("LD_LIBRARY_PATH={}:{}", built_path("tests/fake_cuda").string(),
                                    built_path("tests/fake_nvml").string()));
  watch("start repeat:180 push:step hold-us:20000 pop end sync");
  const Json gpu = process()["gpus"].at(0);
  EXPECT_EQ(gpu["sm_clock_mhz"], 1410);
  EXPECT_EQ(gpu["temperature_c"], nullptr);
  EXPECT_NEAR(gpu["energy_mj"], 5000, 250);  // 250 W for 20 ms.
  EXPECT_EQ(gpu["peak_used_bytes"], 3'000'000'000);
  EXPECT_EQ(gpu["steps_until_full"], nullptr);
  EXPECT_THAT(page(), HasSubstr("held down by the power cap"));
  script("$STEPSCOPE watch --force -o job -- true; find job -name '*.bin'");
  EXPECT_EQ(result.out, "");
}

TEST_F(Watch, CapturesAStallThatRecurs) {
  script(fmt::format(R"(start --capture-gap 0 -- start until:trouble {0} end \
                          until:stop repeat:12 {0} end sleep-ms:120 end
                        await healthy; touch trouble; await '"reason": "stalls"'; finish)",
                     kStep));
  const Json found = process();
  EXPECT_GE(found["stalls"], 3);
  int64_t longest_ns = 0;
  for (const Json& capture : found["captures"]) {
    if (capture["reason"] != "stalls") continue;
    const Json steps = stepscope_json({"report", capture["file"]})["steps"]["items"];
    longest_ns = std::ranges::max(integers_of(steps, "cycle_ns"));
  }
  EXPECT_GE(longest_ns, 120'000'000);
}

TEST_F(Watch, AttachesAndDetachesOnRequestAmongThreads) {
  script(fmt::format(R"(start --only-on-request --capture-steps 3 -- start \
                          aside until:stop launch:3 sync sleep-ms:1 end end \
                          aside until:stop launch:20 transfer:64 sleep-ms:1 end end \
                          until:stop {} end
                        await markers; for cycle in 1 2 3 4; do $STEPSCOPE watch --capture job; done
                        finish)",
                     kStep));
  const Json found = process();
  ASSERT_EQ(found["captures"].size(), 4);
  EXPECT_EQ(found["stays_attached"], nullptr);
  for (const Json& capture : found["captures"]) {
    const std::filesystem::path file = capture["file"].get<std::string>();
    EXPECT_THAT(result.out, HasSubstr(file.filename()));
    load(file);
    EXPECT_GE(kernel_count(), 3 * 6);
    EXPECT_THAT(quality_ids(), IsEmpty());
    EXPECT_THAT(gap_reasons(), testing::Each("between captures"));
  }
}

TEST_F(Watch, DoesNotDetachUnderAThreadThatIsStillInCupti) {
  script(R"(start --only-on-request --capture-steps 3 -- start \
              until:stop push:step launch:1 sync pop linger-ms:20 sleep-ms:1 end
            await markers; for cycle in 1 2 3; do $STEPSCOPE watch --capture job; done; finish)");
  EXPECT_EQ(process()["captures"].size(), 3);
  EXPECT_EQ(process()["stays_attached"], nullptr);
}

TEST_F(Watch, NeitherDetachesNorCapturesAgainWhileAKernelNeverEnds) {
  script(R"(start --only-on-request --capture-steps 1 -- start push:step launch:1 pop \
              until:traced launch:1 sync sleep-ms:5 end hold-us:50000000 \
              until:stop push:step pop sleep-ms:5 end _exit:0
            await markers; $STEPSCOPE watch --capture job & asking=$!
            until grep -qs empty_kernel job/.live*/*.spool; do kill -0 $job; sleep 0.02; done
            touch traced; wait $asking; ! $STEPSCOPE watch --capture job; finish)");
  EXPECT_THAT(result.err, HasSubstr("slows each launch: the GPU did not come to rest"));
  EXPECT_THAT(texts_of(report()["quality"], "id"), ElementsAre("stays-attached", "not-captured"));
}

TEST_F(Watch, StaysAttachedWhileThereIsAGraph) {
  script(R"(start --only-on-request --capture-steps 1 -- start capture:3 \
              until:drop push:step replay sync pop sleep-ms:2 end destroy-graph until:stop sleep-ms:5 end
            await markers; $STEPSCOPE watch --capture job; $STEPSCOPE watch --capture job
            await 'has a CUDA graph'; touch drop; await '"why_attached": ""'; finish)");
  EXPECT_THAT(result.err, HasSubstr("CUPTI stays attached"));
  load(process()["captures"].at(1)["file"]);
  EXPECT_GE(kernel_count(), 3);
}

TEST_F(Watch, LeavesCuptiToAnotherProfiler) {
  script(fmt::format(R"(start --only-on-request -- start rival-start until:stop {} end rival-stop
                        await markers; ! $STEPSCOPE watch --capture job; finish)",
                     kStep));
  EXPECT_THAT(result.err, HasSubstr("was not captured: another profiler"));
  EXPECT_THAT(process()["captures"], IsEmpty());
}

TEST_F(Watch, KeepsTheHealthyCaptureAndTheNewestWithinTheDiskCap) {
  script(fmt::format(
      R"(start --max-disk 0.8 --capture-steps 1 --capture-gap 0 -- start until:stop {} end
                        await healthy
                        until grep -q '"captures_removed": [1-9]' job/*/status.json; do
                          $STEPSCOPE watch --capture job > newest; done
                        finish; ls $(cat newest) job/*/*-healthy.db; cat job/*/*.db | wc -c > bytes)",
      kStep));
  EXPECT_LE(std::stoll(read_file(folder / "bytes")), 800'000);
  EXPECT_THAT(texts_of(report()["quality"], "id"), Contains("captures-removed"));
}

TEST_F(Watch, WaitingForTheCaptureOfAnotherRankIsNoStall) {
  script(fmt::format(R"(export WORLD_SIZE=2 RANK=1
            start --only-on-request -- start repeat:60 {0} end until:go sleep-ms:5 end \
              repeat:10 {0} end sleep-ms:300 repeat:10 {0} end; waiter=$job
            await '"steps": 60' rank1
            RANK=0; start --capture-steps 5 -- start until:stop {0} end
            await healthy rank0; finish; touch go; wait $waiter)",
                     kStep));
  const std::string steps = run_stepscope({"report", folder / "job", "--csv", "steps"}).out;
  EXPECT_THAT(steps, testing::ContainsRegex("\n1,[0-9]+,60,[0-9,]+traced\n"));
  EXPECT_THAT(steps, testing::ContainsRegex("\n1,[0-9]+,70,[0-9,]+steady\n"));
  const Json stalls = report()["processes"].at(1)["longest_stalls"];
  EXPECT_THAT(stalls.dump(), Not(HasSubstr(R"("step":60,)")));
  EXPECT_THAT(stalls.dump(), HasSubstr(R"("step":70,)"));
}

TEST_F(Watch, TheRecordOfAHangSurvivesSigkillAndNamesTheLateRank) {
  script(fmt::format(R"(export WORLD_SIZE=3
            for RANK in 0 2; do export RANK
              start --only-on-request --hang-after 0.3 -- start repeat:4 launch:2 sync end \
                hold-us:50000000 launch:3 sync; jobs="$jobs -$job"
            done
            RANK=1; start --only-on-request --hang-after 0.3 -- start repeat:4 {} end sleep-ms:50000
            await '"is_in_call": true' rank0; await '"is_in_call": true' rank2
            await '"steps": 4' rank1; await '"open"' rank1
            kill -s KILL -- $jobs -$job; wait)",
                     kStep));
  const Json found = report();
  EXPECT_EQ(found["late_ranks"], Json::array({1}));
  const Json hang = found["processes"].at(0)["hangs"].back();
  EXPECT_EQ(hang["streams"].at(0)["suspects"],
            Json::array({"scenario::hold_kernel(unsigned long)"}));
  EXPECT_EQ(hang["streams"].at(0)["unfinished"], 4);
  EXPECT_EQ(hang["threads"].at(0)["call"], "cuStreamSynchronize");
  EXPECT_EQ(hang["threads"].at(0)["last_work"], "scenario::empty_kernel()");
  EXPECT_THAT(page(), HasSubstr("Rank 1 did not arrive"));
}

TEST_F(Watch, AHangHasThePythonStackAndMayEnd) {
  write_file(folder / "job.py", R"(import ctypes, os, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
def launch():
    cuda.cuLaunchKernel(b"kernel", 1, 1, 1, 1, 1, 1, 0, None, None, None)
def wait_for_data():
    while not os.access("stop", os.F_OK): time.sleep(0.01)
launch()
wait_for_data()
launch()
)");
  if (!find_on_path("python3")) GTEST_SKIP() << "no Python";
  script(R"($STEPSCOPE watch -o job --hang-after 0.2 -- timeout 60 python3 job.py & job=$!
            await 'in wait_for_data'; finish)");
  const Json hang = process()["hangs"].back();
  EXPECT_EQ(hang["outcome"], "resumed");
  EXPECT_EQ(hang["streams"].at(0)["unfinished"], 0);
  EXPECT_THAT(hang["threads"].at(0)["python_stack"].get<std::vector<std::string>>(),
              ElementsAre(testing::EndsWith("job.py:7 in wait_for_data"),
                          testing::EndsWith("job.py:9 in <module>")));
}

TEST_F(Watch, TellsTheDefaultStreamsOfTwoContextsApart) {
  write_file(folder / "job.py", R"(import ctypes, os, time
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
for _ in range(20):
    for context, kernel in ((64, b"first"), (128, b"second")):
        cuda.cuCtxSetCurrent(ctypes.c_void_p(context))
        for _ in range(3): cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
while not os.access("stop", os.F_OK): time.sleep(0.01)
)");
  if (!find_on_path("python3")) GTEST_SKIP() << "no Python";
  script(
      R"($STEPSCOPE watch -o job --only-on-request --hang-after 0.2 -- timeout 60 python3 job.py &
            job=$!; await '"open"'; finish)");
  const Json streams = process()["hangs"].back()["streams"];
  ASSERT_EQ(streams.size(), 2);
  EXPECT_EQ(streams[0]["last_work"], "first");
  EXPECT_EQ(streams[1]["last_work"], "second");
}

TEST_F(Watch, NamesAHungGraphAmongKnownKernels) {
  write_file(folder / "job.py", R"(from ctypes import *
cuda = CDLL("libcuda.so.1")
cuda.cuInit(0)
stream, graph = c_void_p(64), c_void_p()
def launch(kernel, ns=0):
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, pointer(pointer(c_uint64(ns))), None)
launch(b"known")
cuda.cuStreamBeginCapture_v2(stream, 0)
launch(b"hold", 50 * 10**9)
cuda.cuStreamEndCapture(stream, byref(graph))
cuda.cuGraphInstantiateWithFlags(byref(graph), graph, c_uint64(0))
cuda.cuGraphLaunch(graph, stream)
for _ in range(3): launch(b"known")
cuda.cuStreamSynchronize(stream)
)");
  if (!find_on_path("python3")) GTEST_SKIP() << "no Python";
  script(R"(setsid $STEPSCOPE watch -o job --only-on-request --hang-after 0.2 -- python3 job.py &
            job=$!; await '"is_in_call": true'; kill -s KILL -- -$job; wait)");
  const Json stream = process()["hangs"].back()["streams"].at(0);
  EXPECT_EQ(stream["unfinished"], 4);
  EXPECT_THAT(stream["suspects"].get<std::vector<std::string>>(),
              ElementsAre(testing::StartsWith("graph")));
}

TEST_F(Watch, WorksUnderBarePreloadWithForkedAndSpawnedWorkers) {
  script(fmt::format(R"(STEPSCOPE_WATCH=job LD_PRELOAD=$COLLECTOR sh -c '
                          $SCENARIO find-next:_exit fork start repeat:5 {0} end end
                          $SCENARIO start fork launch:1 end repeat:7 {0} end reset repeat:2 {0} end'
                        ls -A job > entries)",
                     kStep));
  EXPECT_THAT(integers_of(report()["processes"], "steps"), ElementsAre(5, 9));
  EXPECT_EQ(figure("next_is_first"), 1);  // RTLD_NEXT still counts from the caller, not from us.
  EXPECT_THAT(read_file(folder / "entries"), Not(HasSubstr(".spool")));
}

TEST_F(Watch, WritesMetricsAndPassesOnTheStatus) {
  script(fmt::format(R"(RANK=3 $STEPSCOPE watch -o 'a"b' --prometheus node%r.prom -- \
                          $SCENARIO start repeat:6 {} end exit:7 || echo status $?)",
                     kStep));
  EXPECT_EQ(figure("status"), 7);
  const std::string metrics = read_file(folder / "node3.prom");
  EXPECT_THAT(metrics, testing::ContainsRegex(
                           R"(stepscope_steps_total\{run="a\\"b",rank="3",pid="[0-9]+"\} 6)"
                           "\n"));
  EXPECT_THAT(metrics, HasSubstr("# TYPE stepscope_stalls_total counter\n"));
  EXPECT_THAT(metrics, HasSubstr("stepscope_step_seconds{"));
}

TEST_F(Watch, RefusesWhatWouldMixUpOrLoseAJob) {
  watch(fmt::format("start repeat:2 {} end", kStep));
  const std::string job = folder / "job";
  expect_refusal(run_stepscope({"watch", "-o", job, "--", "true"}), {job, "earlier job"});
  expect_refusal(run_stepscope({"watch", "--capture", job}), {job, "no running process"});
  expect_refusal(run_stepscope({"watch", "--capture", folder.path()}), {"not the folder"});
  expect_refusal(run_stepscope({"watch", "-o", job, "--hang-after", "0", "--", "true"}),
                 {"--hang-after"});
  expect_refusal(run_stepscope({"compare", job, job}), {job, "watched job"});
  EXPECT_EQ(process()["steps"], 2);
  record("start launch:1 sync");
  expect_refusal(run_stepscope({"watch", "-o", folder.path(), "--", "true"}), {"holds traces"});
}

}  // namespace
}  // namespace stepscope::test
