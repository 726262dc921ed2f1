// `report` on made-up folders of `watch`.

#include <gmock/gmock.h>
#include <unistd.h>

#include "base/files.h"
#include "base/temporary.h"
#include "contract/job.h"
#include "support/cli.h"
#include "support/paths.h"
#include "watch/folder/gpu_file.h"
#include "watch/folder/step_file.h"
#include "watch/folder/watch_folder.h"

namespace stepscope::test {
namespace {

using testing::HasSubstr;

constexpr int64_t kSecondNs = 1'000'000'000;

class WatchedFolder : public testing::Test {
 protected:
  void SetUp() override { prepare_watch_folder(folder.path(), -1, false); }

  // It runs, being this process.
  static ProcessStatus rank_of(int64_t rank, std::vector<Hang> hangs = {}) {
    return {.pid = getpid(),
            .rank = rank,
            .world_size = 3,
            .start_unix_ns = job::now_ns(),
            .hangs = std::move(hangs)};
  }

  std::filesystem::path save(const ProcessStatus& status) const {
    std::filesystem::path own = folder / std::to_string(status.rank);
    std::filesystem::create_directory(own);
    write_status(own / kStatusFileName, status);
    return own;
  }

  // 200 s of steps that take 100 ms, and from the 100th second 125 ms. `adjust` gets each second's
  // sample.
  Json report_with_samples(const std::function<void(int second, GpuSample&)>& adjust) const {
    const std::filesystem::path own = save(rank_of(0));
    StepFileWriter steps(own / kStepFileName);
    for (int64_t end_ns = kSecondNs; end_ns < 201 * kSecondNs;) {
      const int64_t step_ns = end_ns < 101 * kSecondNs ? 100'000'000 : 125'000'000;
      steps.add({.end_unix_ns = end_ns += step_ns, .total_ns = step_ns});
    }
    steps.flush();
    GpuFileWriter gpus(own / kGpuFileName);
    for (int second = 0; second < 200; ++second) {
      GpuSample sample{{(second + 1) * kSecondNs, (second + 2) * kSecondNs, 360'000, 0, 2000, 3000,
                        0, 360'000, 60, 1},
                       1'000'000'000,
                       9'000'000'000};
      adjust(second, sample);
      gpus.add(sample);
    }
    gpus.flush();
    return stepscope_json({"report", folder.path()});
  }

  TemporaryFolder folder;
  Quality quality;
};

TEST_F(WatchedFolder, BlamesALowerClockOnlyIfItIsHeldDownAndLowEnough) {
  const auto cause_with = [&](int mhz, int limits) {
    return report_with_samples([&](int second, GpuSample& sample) {
             if (second < 100) return;
             sample.reading.sm_clock_mhz = mhz;
             sample.reading.clock_limits = limits;
           })["changes"]
        .at(0)["cause"];
  };
  EXPECT_EQ(cause_with(1600, 0x20),
            "On GPU 0, the clock went from 2,000 to 1,600 MHz, held down by the temperature.");
  EXPECT_EQ(cause_with(1600, 0x1), nullptr);
  EXPECT_EQ(cause_with(1950, 0x20), nullptr);
}

TEST_F(WatchedFolder, SaysForHowMuchOfTheRunEachLimitHeldTheClockDown) {
  report_with_samples([](int second, GpuSample& sample) {
    if (second < 100) sample.reading.clock_limits = 0x4;
    if (second >= 120) sample.reading.clock_limits = second < 160 ? 0x20 : 0x40;
    if (second == 110) sample.reading.clock_limits = -1;  // Unknown.
  });
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out,
              testing::AllOf(HasSubstr("held down by the power cap for 50% of the run and"),
                             testing::ContainsRegex(R"(temperature\s+for\s+40%)")));
}

TEST_F(WatchedFolder, SeesAnotherProcessArriveAndTakesItsMemoryForNoLeak) {
  const Json report = report_with_samples([](int second, GpuSample& sample) {
    sample.reading.processes = second < 100 ? 1 : 2;
    sample.used_bytes *= second < 130 ? 1 : 3;
  });
  EXPECT_EQ(report["changes"].at(0)["cause"], "On GPU 0, another process arrived.");
  const Json& gpu = report["processes"][0]["gpus"].at(0);
  EXPECT_EQ(gpu["energy_mj"], 40'000);  // 72 kJ over 1,800 steps.
  EXPECT_EQ(gpu["steps_until_full"], nullptr);
  EXPECT_THAT(
      run_stepscope({"report", folder.path(), "--csv", "gpus"}).out,
      HasSubstr(",0,1000000000,2000000000,360000,2000,3000,0,360000,60,1,1000000000,9000000000\n"));
}

TEST_F(WatchedFolder, SaysWhenGrowingMemoryWillRunOut) {
  const Json gpu = report_with_samples([](int second, GpuSample& sample) {
                     sample.used_bytes += (second + 1) * int64_t{16'000'000};
                     sample.free_bytes -= (second + 1) * int64_t{16'000'000};
                   })["processes"][0]["gpus"]
                       .at(0);
  EXPECT_EQ(gpu["growth_bytes_per_step"], 2'000'000);  // At the later 8 steps a second.
  EXPECT_EQ(gpu["steps_until_full"], 2900);
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out,
              testing::AllOf(HasSubstr("The memory of GPU 0 over time"),
                             testing::Not(HasSubstr("The clock of"))));
}

TEST_F(WatchedFolder, BlamesNothingThatCameWellBeforeOrAfterTheChange) {
  for (const int arrival : {70, 120}) {
    const Json report = report_with_samples([&](int second, GpuSample& sample) {
      sample.reading.processes = second < arrival ? 1 : 2;
    });
    EXPECT_EQ(report["changes"].at(0)["cause"], nullptr) << arrival;
  }
}

TEST_F(WatchedFolder, WeighsALongRunByTimeAndSeesALeakThatBeginsLate) {
  constexpr int64_t kHour = 3600;
  for (const int rank : {0, 1}) {
    const std::filesystem::path own = save(rank_of(rank));
    StepFileWriter steps(own / kStepFileName);
    GpuFileWriter gpus(own / kGpuFileName);
    for (int64_t second = 1; second <= 10 * kHour; ++second) {
      const bool is_hot = rank == 1 && second > kHour;
      const int64_t leaked_bytes = std::max<int64_t>(second - 9 * kHour, 0) * 1'000'000;
      const int steps_a_second = second > kHour ? 1 : 2;
      for (int step = 1; step <= steps_a_second; ++step)
        steps.add(
            {second * kSecondNs + step * kSecondNs / steps_a_second, kSecondNs / steps_a_second});
      gpus.add({{second * kSecondNs, (second + 1) * kSecondNs, -1, 0, is_hot ? 1000 : 2000, 0,
                 is_hot ? 0x20 : 0},
                1'000'000'000 + leaked_bytes,
                4'000'000'000 - leaked_bytes});
    }
    steps.flush();
    gpus.flush();
  }
  const Json report = stepscope_json({"report", folder.path()});
  const Json& gpu = report["processes"][1]["gpus"].at(0);
  EXPECT_EQ(gpu["sm_clock_mhz"], 1100);
  EXPECT_EQ(gpu["clock_limits"], Json::array({"the temperature"}));
  EXPECT_EQ(gpu["growth_bytes_per_step"], 1'000'000);
  EXPECT_EQ(gpu["steps_until_full"], 400);
  EXPECT_THAT(report["changes"].at(0)["cause"].dump(), HasSubstr("On GPU 0 of rank 1, the clock"));
}

TEST_F(WatchedFolder, MemoryThatRisesAndFallsIsNoLeak) {
  const std::filesystem::path own = save(rank_of(0));
  StepFileWriter steps(own / kStepFileName);
  GpuFileWriter gpus(own / kGpuFileName);
  for (int64_t second = 1; second < 3000; ++second) {
    steps.add({(second + 1) * kSecondNs, kSecondNs});
    gpus.add(
        {{second * kSecondNs, (second + 1) * kSecondNs}, second % 500 * 1'000'000, 1'000'000'000});
  }
  steps.flush();
  gpus.flush();
  EXPECT_EQ(
      stepscope_json({"report", folder.path()})["processes"][0]["gpus"].at(0)["steps_until_full"],
      nullptr);
}

TEST_F(WatchedFolder, ExportsStepTimeAndTheGpuAsCounters) {
  report_with_samples([](int second, GpuSample& sample) {
    if (second >= 100) sample.reading.sm_clock_mhz = 1600;
    if (second >= 150) sample.used_bytes *= 2;
  });
  ProcessStatus status = rank_of(
      0, {{.since_unix_ns = 201 * kSecondNs, .until_unix_ns = 231 * kSecondNs, .outcome = "open"}});
  status.start_unix_ns = kSecondNs;
  save(status);
  const TemporaryFolder outputs;
  for (int again = 0; again < 2; ++again)
    ASSERT_EQ(run_stepscope({"export", folder.path(), "-o", outputs / "job.json"}).status, 0);
  const Json exported = Json::parse(first_bytes_of(outputs / "job.json", 1 << 20));
  EXPECT_EQ(exported["baseTimeNanoseconds"], kSecondNs);
  std::map<std::string, Json> seconds_and_values;
  for (const Json& event : exported["traceEvents"]) {
    if (event["ph"] == "M") continue;
    seconds_and_values[event["name"]].push_back(event["ts"].get<double>() / 1e6);
    seconds_and_values[event["name"]].push_back(event.value("dur", event["args"].front()));
  }
  EXPECT_EQ(seconds_and_values["Step time"], Json({0, 100, 100, 125}));
  EXPECT_EQ(seconds_and_values["GPU 0: SM clock"], Json({0, 2000, 100, 1600}));
  EXPECT_EQ(seconds_and_values["GPU 0: Memory in use"], Json({0, 1e9, 150, 2e9}));
  EXPECT_EQ(seconds_and_values["100 ms to 125 ms"], Json({100, 1000}));
  EXPECT_EQ(seconds_and_values["hang"], Json({200, 30e6}));
  expect_refusal(run_stepscope({"export", folder.path(), "-o", outputs / "job.parquet"}),
                 {"one of its captures"});
  expect_refusal(run_stepscope({"report", outputs / "job.json"}), {"job.json", "job's folder"});
  expect_refusal(run_stepscope({"report", folder / "0"}), {"one process of a watched job"});
  expect_refusal(run_stepscope({"report", folder.path(), "--steps", "infer"}), {"as it ran"});
}

TEST_F(WatchedFolder, KeepsTheReadingsOfAJobWithoutSteps) {
  GpuFileWriter gpus(save(rank_of(0)) / kGpuFileName);
  gpus.add({{kSecondNs, 2 * kSecondNs, 360'000, 0, 2000}, 5'000'000'000, 1});
  gpus.flush();
  const Json gpu = stepscope_json({"report", folder.path()})["processes"][0]["gpus"].at(0);
  EXPECT_EQ(gpu["peak_used_bytes"], 5'000'000'000);
  EXPECT_EQ(gpu["sm_clock_mhz"], 2000);
  EXPECT_EQ(gpu["energy_mj"], nullptr);
}

TEST_F(WatchedFolder, SaysHowManyGpusItLeavesOut) {
  GpuFileWriter gpus(save(rank_of(0)) / kGpuFileName);
  for (uint32_t device = 0; device < 10; ++device)
    gpus.add({{kSecondNs, 2 * kSecondNs, 0, device, 2000}});
  gpus.flush();
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out, HasSubstr("--json has 2 more."));
}

TEST_F(WatchedFolder, ListsStallsByStepAgainstTheLevelAroundThem) {
  const std::map<int, int64_t> extra_ms{{5, 200}, {400, 500}, {401, 400}, {700, 2000}};
  StepFileWriter file(save(rank_of(0)) / kStepFileName);
  int64_t end_ns = kSecondNs;
  for (int step = 0; step < 1000; ++step) {
    const int64_t step_ms =
        (step >= 700 ? 300 : 100) + (extra_ms.contains(step) ? extra_ms.at(step) : 0);
    file.add({end_ns += step_ms * 1'000'000, step_ms * 1'000'000});
  }
  file.flush();
  const Json process = stepscope_json({"report", folder.path()})["processes"][0];
  EXPECT_EQ(process["stalls"], 3);
  EXPECT_EQ(process["longest_stalls"],
            Json::parse(R"([{"step": 700, "unix_ns": 72100000000, "lost_ns": 2000000000},
                            {"step": 400, "unix_ns": 41200000000, "lost_ns": 900000000},
                            {"step": 5, "unix_ns": 1500000000, "lost_ns": 200000000}])"));
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out, HasSubstr("900 ms at step 400"));
}

TEST_F(WatchedFolder, AFewSlowStepsAreNoChange) {
  StepFileWriter file(save(rank_of(0)) / kStepFileName);
  for (int step = 0; step < 100; ++step)
    file.add({1 + step, step >= 40 && step < 46 ? 1100 : 1000 + step % 2});
  file.flush();
  EXPECT_EQ(stepscope_json({"report", folder.path()})["changes"], Json::array());
}

TEST_F(WatchedFolder, KeepsAWeekOfReadingsSmallAndLosesNoEnergy) {
  GpuFileWriter file(folder / kGpuFileName);
  for (int64_t second = 1; second <= 7 * 86'400; ++second)
    file.add({{second * kSecondNs, (second + 1) * kSecondNs, 5}});
  file.flush();
  int64_t energy_mj = 0;
  for (const GpuSample& row : read_gpu_file(folder / kGpuFileName, quality))
    energy_mj += row.reading.energy_mj;
  EXPECT_EQ(energy_mj, 5 * 7 * 86'400);
  EXPECT_LT(std::filesystem::file_size(folder / kGpuFileName), 4'000'000);
}

TEST_F(WatchedFolder, PlacesAChangeInALongRunAndLeavesOutTracedSteps) {
  StepFileWriter file(save(rank_of(0)) / kStepFileName);
  for (int step = 0; step < 50'000; ++step) {
    const bool is_traced = step >= 100 && step < 200;
    file.add({.end_unix_ns = 1 + step,
              .total_ns = is_traced ? 9000 : (step < 30'007 ? 1000 : 1100) + step % 3 - 1,
              .flags = is_traced ? WatchedStep::kIsTraced : uint16_t{0}});
  }
  file.flush();
  const Json report = stepscope_json({"report", folder.path()});
  ASSERT_EQ(report["changes"].size(), 1);
  EXPECT_EQ(report["changes"][0]["step"], 30'007);
  EXPECT_EQ(report["changes"][0]["after_ns"], 1100);
  EXPECT_EQ(report["changes"][0]["cause"], nullptr);
  EXPECT_EQ(report["overview"]["cycle_ns"], 1040);
  EXPECT_LE(report["step_times"].size(), 1000);
  EXPECT_THAT(run_stepscope({"report", folder.path(), "--csv", "steps"}).out,
              HasSubstr(",150,1,151,9000,0,traced\n"));
}

TEST_F(WatchedFolder, JoinsShortStepsLateInARunAndLosesNone) {
  StepFileWriter file(folder / kStepFileName);
  for (int step = 1; step <= 1'100'000; ++step) {
    file.add({.end_unix_ns = step, .total_ns = 1'000'000});
    if (step % 1000 == 0) file.flush();
  }
  const std::vector<WatchedStep> rows = read_step_file(folder / kStepFileName, quality);
  ASSERT_EQ(rows.size(), 1'001'000);
  EXPECT_EQ(rows.back().steps, 100);
  EXPECT_EQ(rows.back().cycle_ns(), 1e6);
}

TEST_F(WatchedFolder, NamesTheRankThatDidNotArrive) {
  const auto hung = [](int64_t unfinished, bool in_collective, int64_t collectives) {
    const HungStream stream{"s", "k", 1, unfinished, {"k"}, in_collective};
    return rank_of(1, {{.outcome = "open", .collectives = collectives, .streams = {stream}}});
  };
  for (const int64_t rank : {0, 2}) save(rank_of(rank, hung(1, true, 8).hangs));
  EXPECT_EQ(stepscope_json({"report", folder.path()})["late_reason"],
            "no sign of it in this folder");
  ProcessStatus dead = rank_of(1);
  dead.state = "died";
  for (const auto& [status, reason] : std::vector<std::pair<ProcessStatus, std::string>>{
           {dead, "ended"},
           {rank_of(1), "still at other work"},
           {hung(0, false, 8), "on the host"},
           {hung(1, false, 8), "work of its own"},
           {hung(1, true, 7), "only 7 collectives"}}) {
    save(status);
    const Json report = stepscope_json({"report", folder.path()});
    EXPECT_EQ(report["late_ranks"], Json::array({1})) << reason;
    EXPECT_THAT(report["late_reason"].dump(), HasSubstr(reason));
    EXPECT_THAT(run_stepscope({"report", folder.path()}).out,
                HasSubstr("1 other process hung at the same place."));
  }
  save(hung(1, true, 8));
  EXPECT_EQ(stepscope_json({"report", folder.path()})["late_ranks"], Json::array());
}

TEST_F(WatchedFolder, ARankThatOutlivesThoseWhoWaitedDidNotEndFirst) {
  const Hang waiting{.since_unix_ns = 100 * kSecondNs,
                     .until_unix_ns = 200 * kSecondNs,
                     .outcome = "died",
                     .streams = {{"s", "k", 1, 1, {"k"}, true}}};
  for (const int64_t rank : {0, 2}) save(rank_of(rank, {waiting}));
  ProcessStatus late = rank_of(1);
  late.state = "exited";
  const auto reason_if_ended_at = [&](int64_t second) {
    late.updated_unix_ns = second * kSecondNs;
    save(late);
    return stepscope_json({"report", folder.path()})["late_reason"].dump();
  };
  EXPECT_THAT(reason_if_ended_at(101), HasSubstr("ended"));
  EXPECT_THAT(reason_if_ended_at(200), HasSubstr("still at other work"));
  late.hangs = {
      {.since_unix_ns = 100 * kSecondNs, .until_unix_ns = 250 * kSecondNs, .outcome = "resumed"}};
  EXPECT_THAT(reason_if_ended_at(300), HasSubstr("on the host"));
}

TEST_F(WatchedFolder, AChangeToStepsThatAlternateIsOfTheirMean) {
  StepFileWriter steps(save(rank_of(0)) / kStepFileName);
  for (int64_t step = 0, end_ns = 0; step < 281; ++step) {
    const int64_t step_ns = step >= 120 && step % 2 == 0 ? 60'000'000 : 25'000'000;
    steps.add({.end_unix_ns = end_ns += step_ns, .total_ns = step_ns});
  }
  steps.flush();
  const Json changes = stepscope_json({"report", folder.path()})["changes"];
  ASSERT_EQ(changes.size(), 1);
  EXPECT_NEAR(changes[0]["after_ns"], 42'500'000, 500'000);
}

// Real recordings stand in as its captures.
class CapturedFolder : public WatchedFolder {
 protected:
  void add_capture(const std::string& reason, const std::string& recording) {
    status.captures.push_back({reason + ".db.xz", reason});
    std::filesystem::copy(source_path("tests/" + recording + ".db.xz"),
                          save(status) / status.captures.back().file);
  }

  ProcessStatus status = rank_of(0);
};

// Of the job "stalling" in check_watch.py, on an H200. It sleeps longer at line 26 than it stalls
// at 157, and line 39 is in another function of the same name.
TEST_F(CapturedFolder, NamesTheLineThatStallsAndNoOther) {
  add_capture("healthy", "watch/stalling.healthy");
  add_capture("stalls", "watch/stalling.stalls");
  const std::string page = run_stepscope({"report", folder.path()}).out;
  EXPECT_THAT(page, HasSubstr("watched_jobs.py:157"));
  EXPECT_THAT(page, testing::Not(testing::ContainsRegex("watched_jobs.py:(26|39)")));
}

TEST_F(CapturedFolder, NamesOnlyTheLineThatGrewSinceTheHealthyCapture) {
  add_capture("healthy", "watch/stalling.healthy");
  add_capture("slow", "watch/stalling.stalls");
  const std::string page = run_stepscope({"report", folder.path()}).out;
  EXPECT_THAT(page, HasSubstr("watched_jobs.py:157"));
  EXPECT_THAT(page, testing::Not(testing::ContainsRegex("watched_jobs.py:(26|39)")));
}

TEST_F(CapturedFolder, ExplainsStallsWhateverTheHealthyStepsTook) {
  add_capture("healthy", "findings/products.alone");
  add_capture("stalls", "watch/stalling.stalls");
  EXPECT_THAT(stepscope_json({"report", folder.path()})["explained"].at(0)["cause"].dump(),
              testing::ContainsRegex("stalls takes 329 ms.*watched_jobs.py:157 went from 0 ns"));
}

TEST_F(CapturedFolder, BlamesNoKernelForALowerClock) {
  status.step_source = "markers";
  status.step_marker = "step";
  add_capture("healthy", "findings/products.alone");
  add_capture("slow", "findings/products.noise");
  EXPECT_THAT(stepscope_json({"report", folder.path()})["explained"].at(0)["cause"].dump(),
              HasSubstr("held down by the power cap"));
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out,
              testing::Not(HasSubstr("What changed")));
}

TEST_F(WatchedFolder, StillSaysThatCuptiWasAttachedOnceItHasDetached) {
  StepFileWriter steps(save(rank_of(0)) / kStepFileName);
  for (int64_t step = 1; step <= 30; ++step) {
    WatchedStep row{.end_unix_ns = step * kSecondNs, .total_ns = kSecondNs};
    if (step <= 20) row.flags = WatchedStep::kIsAttached;
    steps.add(row);
  }
  steps.flush();
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out, HasSubstr("attached for 20 steps"));
}

TEST_F(WatchedFolder, KeepsTextAsTextAndRefusesDamage) {
  const HungThread thread{.name = "<img>\x1b[31m", .python_stack = {"<b>\x1b[0m"}};
  const auto own = save(rank_of(0, {{.outcome = "open", .threads = {thread}}}));
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out, HasSubstr("<img>\\x1b"));
  EXPECT_THAT(run_stepscope({"report", folder.path(), "--html"}).out, HasSubstr("&lt;img&gt;"));

  write_file(own / kStepFileName, std::string(48, '\0'));
  EXPECT_THAT(run_stepscope({"report", folder.path()}).out,
              testing::AllOf(HasSubstr("damaged"), HasSubstr("<img>")));
  EXPECT_THAT(run_stepscope({"report", folder.path(), "--csv", "steps"}).err,
              HasSubstr("steps.bin is damaged"));
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"format_version": 2})", "newer"},
           {R"({"format_version": 1, "steps": "many"})", "not the status"},
           {R"({"format_version": 1, "captures": [{"file": "../a.db"}]})", "outside"}}) {
    write_file(own / kStatusFileName, text);
    expect_refusal(run_stepscope({"report", folder.path()}), {"status.json", cause});
  }
}

}  // namespace
}  // namespace stepscope::test
