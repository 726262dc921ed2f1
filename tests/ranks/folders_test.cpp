#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "import/folder/rank_files.h"
#include "import/folder/rank_roster.h"
#include "simulated_job.h"
#include "store/recording.h"
#include "support/cli.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Ranks : public testing::Test {
 protected:
  Json report() const { return stepscope_json({"report", run}); }

  Json report_on(const SimulatedJob& job) const {
    job.write(run);
    return report();
  }

  Json finding_in(const SimulatedJob& job, std::string_view id) const {
    const Json json = report_on(job);
    for (const Json& finding : json["findings"]) {
      if (finding["id"] == id) return finding;
    }
    return {};
  }

  Json straggler_in(const SimulatedJob& job) const { return finding_in(job, "straggler"); }

  TemporaryFolder folder;
  fs::path run = folder / "run";
};

TEST_F(Ranks, AnEvenJobHasNoFindingsAndItsTotalsAreSums) {
  const Json json = report_on({});
  EXPECT_EQ(json["findings"], Json::array());
  EXPECT_EQ(json["quality"], Json::array());
  EXPECT_EQ(json["totals"]["kernels"], 4 * 8 * 5);
  EXPECT_EQ(json["totals"]["kernel_ns"], 4 * 8 * 11 * kMs);
  EXPECT_THAT(integers_of(json["kernels"], "count"), Each(4 * 8));
  ASSERT_EQ(json["steps"]["items"].size(), 8);
  for (const Json& step : json["steps"]["items"]) {
    int64_t sum_ns = 0;
    for (const Json& part : step["budget"]) sum_ns += part.get<int64_t>();
    EXPECT_EQ(sum_ns, step["wall_ns"]);
    EXPECT_EQ(step["across_ranks"]["wall_ns"]["ranks"], 4);
  }
}

TEST_F(Ranks, TheStragglerSpendsLeastTimeInCollectives) {
  const Json finding = straggler_in(job_with_slow_rank(2, 4 * kMs));
  EXPECT_EQ(finding["rank"], 2);
  EXPECT_EQ(finding["ns_per_step"], 4 * kMs);
  EXPECT_THAT(finding.dump(), AllOf(HasSubstr("wait for rank 2"), HasSubstr("8 of 8 steps"),
                                    HasSubstr("runs kernels for 14.0 ms")));
  const Json exposed = report()["ranks"]["spread"]["budget_communication_ns"];
  EXPECT_EQ(exposed["min"], kMs);
  EXPECT_EQ(exposed["min_rank"], 2);
  EXPECT_EQ(exposed["median"], 5 * kMs);
  EXPECT_THAT(
      run_stepscope({"report", run, "--each-step"}).out,
      AllOf(HasSubstr("4 ranks"), HasSubstr("Exposed communication"), HasSubstr("Last rank")));
  EXPECT_THAT(run_stepscope({"report", run, "--csv", "ranks"}).out,
              HasSubstr("\n2,2.db,8,15005000,14000000,1000000,"));
}

TEST_F(Ranks, OfTwoRanksEachIsSetAgainstTheOther) {
  const Json finding = straggler_in(
      {.ranks = 2, .loading_ns = [](int rank, int) { return rank == 0 ? 3 * kMs : 0; }});
  EXPECT_EQ(finding["rank"], 0);
  EXPECT_EQ(finding["ns_per_step"], 3 * kMs);
  EXPECT_THAT(finding["remedy"].get<std::string>(), HasSubstr("host"));
}

TEST_F(Ranks, ARankThatIsBarelyLateIsNoStraggler) {
  EXPECT_EQ(straggler_in(job_with_slow_rank(2, kMs / 5)), Json());
}

TEST_F(Ranks, RanksThatAreLateInTurnOrNowAndThenCostTheirMeanWait) {
  const auto in_turn = [](int rank, int step) { return step % 4 == rank ? 14 * kMs : 10 * kMs; };
  EXPECT_EQ(straggler_in({.compute_ns = in_turn})["saving_ns"], 4 * kMs);
  const auto now_and_then = [](int rank, int step) {
    return rank == 1 && step % 2 == 1 ? 14 * kMs : 10 * kMs;
  };
  const Json finding = straggler_in({.compute_ns = now_and_then});
  EXPECT_EQ(finding["saving_ns"], 2 * kMs);
  EXPECT_THAT(finding["message"], HasSubstr("rank 1 has more to do"));
}

TEST_F(Ranks, AStallSavesTheJobWhatItsSlowestRankGains) {
  const auto growing = [](int rank, int) { return (2 + rank) * kMs; };
  EXPECT_NEAR(finding_in({.loading_ns = growing}, "host-gap")["saving_ns"], 5 * kMs, 0.1 * kMs);
  const auto in_turn = [](int rank, int step) { return step % 4 == rank ? 6 * kMs : 0; };
  EXPECT_NEAR(finding_in({.steps = 24, .loading_ns = in_turn}, "host-gap")["saving_ns"], 6 * kMs,
              0.1 * kMs);
}

TEST_F(Ranks, AStallSavesNothingWhileAnotherRankIsAsSlow) {
  SimulatedJob job = job_with_slow_rank(3, 3 * kMs);
  job.loading_ns = [](int rank, int) { return rank != 3 ? 3 * kMs : 0; };
  const Json finding = finding_in(job, "host-gap");
  EXPECT_NEAR(finding["saving_ns"], 0, 0.1 * kMs);
  EXPECT_THAT(finding["evidence"].dump(), HasSubstr("Rank 3 would then hold the job back"));
}

TEST_F(Ranks, WithoutCollectivesAPredictionFollowsTheSlowestRank) {
  fs::create_directory(run);
  for (const int rank : {0, 1, 2}) {
    TraceBuilder alone;
    for (int step = 0; step < 8; ++step) {
      alone.push("step");
      alone.kernel("shared", 4 * kMs);
      if (rank == 0) alone.kernel("extra", 4 * kMs);
      alone.sync();
      alone.pop();
    }
    alone.trace.capture.rank = rank;
    write_recording(alone.finish(), run / fmt::format("{}.db", rank));
  }
  EXPECT_NEAR(stepscope_json({"whatif", run, "--speed-up", "extra=2"})["cycle_ns"]["predicted"],
              6 * kMs, 0.1 * kMs);
}

TEST_F(Ranks, APredictionDoesNotDependOnTheRanksClocks) {
  const SimulatedJob job = job_with_slow_rank(2, 4 * kMs);
  const auto predicted_ns = [&](int64_t skew_ns) {
    job.write(run);
    for (int rank = 0; rank < job.ranks; ++rank) {
      Trace trace = job.trace_of(rank);
      trace.capture.clock_origin_unix_ns = 1000 * kMs + rank * skew_ns;
      write_recording(trace, run / (std::to_string(rank) + ".db"));
    }
    return stepscope_json({"whatif", run, "--fix", "straggler"})["cycle_ns"]["predicted"]
        .get<double>();
  };
  EXPECT_NEAR(predicted_ns(0), 11 * kMs, 0.1 * kMs);
  EXPECT_NEAR(predicted_ns(20 * kMs), 11 * kMs, 0.1 * kMs);
}

TEST_F(Ranks, StepsAreMatchedWhenOneRankStartsLate) {
  for (const bool numbered : {true, false}) {
    const SimulatedJob job{.compute_ns = [](int, int step) { return (10 + step % 3) * kMs; },
                           .numbers_steps = numbered};
    job.write(run);
    write_recording(job.trace_of(1, /*first_step=*/2), run / "1.db");
    const Json steps = report()["steps"];
    EXPECT_EQ(steps["matched_by"], numbered ? "number" : "clock");
    ASSERT_EQ(steps["items"].size(), 8);
    for (size_t step = 0; step < 8; ++step) {
      const Json& wall = steps["items"][step]["across_ranks"]["wall_ns"];
      EXPECT_EQ(wall["ranks"], step < 2 ? 3 : 4);
      EXPECT_EQ(wall["min"], wall["max"]);
    }
  }
}

TEST_F(Ranks, MissingAndDamagedRanksAreNamedAndTheRestReported) {
  SimulatedJob job = job_with_slow_rank(0, 4 * kMs);
  job.ranks = 6;
  job.write(run);
  job.write(folder / "whole");
  fs::remove(run / "5.db");
  fs::resize_file(run / "2.db", 0);
  const Json json = report();
  EXPECT_THAT(texts_of(json["quality"], "id"), ElementsAre("missing-ranks", "damaged-ranks"));
  EXPECT_THAT(texts_of(json["quality"], "message"),
              ElementsAre(HasSubstr("rank 5"), HasSubstr("rank 2, 2.db: is empty")));
  EXPECT_THAT(integers_of(json["ranks"]["items"], "rank"), ElementsAre(0, 1, 3, 4));
  EXPECT_EQ(json["ranks"]["straggler"], 0);
  EXPECT_EQ(run_stepscope({"compare", folder / "whole", run, "--gate"}).status, 3);
}

TEST_F(Ranks, RankZeroIsMissedEvenIfNoFileStatesTheWorldSize) {
  const SimulatedJob job;
  fs::create_directories(run);
  for (int rank = 1; rank <= 3; ++rank) {
    Trace trace = job.trace_of(rank);
    trace.capture.world_size.reset();
    write_recording(trace, run / (std::to_string(rank) + ".db"));
  }
  EXPECT_THAT(texts_of(report()["quality"], "message"), ElementsAre(HasSubstr("rank 0")));
}

TEST_F(Ranks, NoCommandWritesIntoTheFolderThatItReads) {
  SimulatedJob().write(run);
  for (const char* command : {"import", "export"}) {
    expect_refusal(run_stepscope({command, run, "-o", run / "1.db", "--force"}), {"input folder"});
  }
  EXPECT_EQ(report()["ranks"]["missing"], Json::array());
}

TEST_F(Ranks, ARankThatLostItsCollectivesIsNotBlamed) {
  const SimulatedJob job;
  job.write(run);
  Trace trace = job.trace_of(3);
  std::erase_if(trace.work, [&](const GpuWork& item) { return trace.name_of(item)[0] == 'n'; });
  write_recording(trace, run / "3.db");
  const Json json = report();
  EXPECT_EQ(json["ranks"]["straggler"], Json());
  EXPECT_THAT(json["quality"].dump(), AllOf(HasSubstr("On rank 3"), HasSubstr("ranks-left-out")));
  EXPECT_EQ(json["ranks"]["spread"]["collective_ns"]["min"], kMs);
}

TEST_F(Ranks, LogsAreIgnoredAndRepeatsAreNamed) {
  SimulatedJob().write(run);
  write_file(run / "train.log", "[rank0] loss 2.3");
  write_file(run / ".0.db.partial", "SQLite format 3");
  EXPECT_EQ(report()["quality"], Json::array());
  write_file(run / "config.json", R"({"layers": 24})");
  fs::copy_file(run / "1.db", run / "old.db");
  const Json json = report();
  EXPECT_THAT(texts_of(json["quality"], "id"), ElementsAre("duplicate-ranks", "skipped-files"));
  EXPECT_EQ(json["ranks"]["count"], 4);
}

TEST_F(Ranks, FilesThatStateNoRankGoByTheirNames) {
  SimulatedJob job = job_with_slow_rank(10, 4 * kMs);
  job.ranks = 20;
  job.states_ranks = false;
  for (int rank = 0; rank < job.ranks; ++rank) {
    const fs::path node = run / fmt::format("node{}", rank / 8);
    fs::create_directories(node);
    write_recording(job.trace_of(rank), node / fmt::format("gpu{}", rank));
  }
  const Json json = report();
  EXPECT_EQ(json["ranks"]["straggler"], 10);
  EXPECT_THAT(texts_of(json["quality"], "id"), ElementsAre("unnumbered-ranks"));

  EXPECT_EQ(rank_in_name("rank-12.json.gz"), 12);
  EXPECT_EQ(rank_in_name("Rank_3_local_rank_1/trace.json"), 3);
  EXPECT_EQ(rank_in_name("worker7_step_12.1694128201553.pt.trace.json"), 7);
  EXPECT_EQ(rank_in_name("007.db"), 7);
  EXPECT_EQ(rank_in_name("1694128201553.json"), std::nullopt);
  EXPECT_EQ(ranks_text({5, 0, 1, 2, 7, 8}), "ranks 0-2, 5, 7, 8");
}

TEST_F(Ranks, AFolderWithNothingToReadIsRefused) {
  fs::create_directories(run);
  expect_refusal(run_stepscope({"report", run}), {"run", "no recording"});
  write_file(run / "0.db", "");
  write_file(run / "1.db", "");
  expect_refusal(run_stepscope({"report", run}), {"run", "0.db: is empty"});
}

TEST_F(Ranks, CompareJudgesTheJobAndShowsTheSpread) {
  SimulatedJob().write(folder / "base");
  SimulatedJob().write(folder / "same");
  job_with_slow_rank(2, 4 * kMs).write(run);
  EXPECT_EQ(stepscope_json({"compare", folder / "base", folder / "same", "--gate"})["verdict"],
            "same");

  const Json json = stepscope_json({"compare", folder / "base", run, "--gate"}, 1);
  EXPECT_EQ(json["metrics"]["wall_ns"]["new"], 15 * kMs + 5 * kMicrosecond);
  EXPECT_EQ(json["metrics"]["compute_ns"]["new"], 11 * kMs);
  EXPECT_EQ(json["ranks"][1]["straggler"], 2);
  EXPECT_EQ(json["ranks"][1]["spread"]["compute_ns"]["max"], 14 * kMs);
  double group_ns = 0;
  for (const Json& group : json["groups"]) group_ns += group["new_ns"].get<double>();
  EXPECT_NEAR(group_ns, 15 * kMs, 10);
  EXPECT_THAT(run_stepscope({"compare", folder / "base", run}).out, HasSubstr("straggler: rank 2"));
}

TEST_F(Ranks, TrackStoresTheMedian) {
  job_with_slow_rank(2, 4 * kMs).write(run);
  const ProcessResult result = run_stepscope(
      {"track", "add", folder / "history.db", run, "--name", "job", "--commit", "abc"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("15.0 ms"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("4 ranks"), HasSubstr("wait for rank 2")));
}

TEST_F(Ranks, OtherCommandsSeeOneTimelineWithAProcessForEachRank) {
  job_with_slow_rank(2, 4 * kMs).write(run);
  ASSERT_EQ(run_stepscope({"import", run, "-o", folder / "all.db"}).status, 0);
  const Json merged = stepscope_json({"report", folder / "all.db"});
  EXPECT_EQ(merged["totals"], report()["totals"]);
  EXPECT_EQ(merged["quality"], Json::array());
  EXPECT_EQ(merged["steps"]["items"].size(), 4 * 8);
  ASSERT_EQ(run_stepscope({"export", run, "-o", folder / "all.json"}).status, 0);
  EXPECT_THAT(read_file(folder / "all.json"), HasSubstr("rank 3"));
}

TEST(RealRanks, EightRanksOfDlrm) {
  const Json json = stepscope_json({"report", shared_path("traces/kineto/param_dlrm_8rank")});
  EXPECT_EQ(json["totals"]["kernels"], 245 + 310 + 246 + 315 + 251 + 245 + 246 + 246);
  EXPECT_EQ(json["ranks"]["count"], 8);
  EXPECT_EQ(json["ranks"]["straggler"], 7);
  EXPECT_EQ(json["steps"]["matched_by"], "number");
}

// The report replays each rank alone, and whatif all of them together.
TEST(RealRanks, TheReportsSavingsAreNearThoseOfTheJointReplay) {
  const std::string job = shared_path("traces/kineto/param_dlrm_8rank");
  const Json report = stepscope_json({"report", job});
  for (const std::string id : {"straggler", "sync-in-step"}) {
    const auto finding =
        std::ranges::find_if(report["findings"], [&](const Json& one) { return one["id"] == id; });
    ASSERT_NE(finding, report["findings"].end()) << id;
    EXPECT_NEAR((*finding)["saving_ns"],
                stepscope_json({"whatif", job, "--fix", id})["changes"].at(0)["saving_ns"],
                0.15 * report["overview"]["cycle_ns"].get<double>())
        << id;
  }
}

}  // namespace
}  // namespace stepscope::test
