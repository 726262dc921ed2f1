// Programs whose step time can be worked out, before and after a change. A call takes 5 µs.

#include <gmock/gmock.h>

#include <random>

#include "base/temporary.h"
#include "store/recording.h"
#include "support/cli.h"
#include "support/paths.h"
#include "support/programs.h"

namespace stepscope::test {
namespace {

using testing::HasSubstr;

constexpr int64_t kSlackNs = 30 * kUs;  // A few calls at a step's edge.

int64_t predicted(const Trace& trace, std::vector<std::string> changes) {
  const Json cycles = cycles_of(trace, std::move(changes));
  EXPECT_NEAR(cycles["replayed"], cycles["measured"], 1);
  return cycles["predicted"];
}

// 100 launches, each after `host_us` of the host's own code.
Trace chain(int64_t host_us, int64_t kernel_us) {
  return run_steps([&](TraceBuilder& run) {
    for (int kernel = 0; kernel < 100; ++kernel) {
      run.host_work(host_us * kUs);
      run.kernel(kernel % 2 == 0 ? "even" : "odd", kernel_us * kUs);
    }
  });
}

TEST(WhatIf, FasterKernelsHelpUntilTheHostIsTheLimit) {
  const Trace trace = chain(25, 100);
  EXPECT_NEAR(predicted(trace, {}), 10'030 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--speed-up", "even=2"}), 7'530 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--speed-up", "even=2", "--speed-up", ".=2"}), 3'780 * kUs,
              kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--speed-up", ".=100"}), 3'000 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--speed-up", "odd=0.5"}), 15'030 * kUs, kSlackNs);
}

TEST(WhatIf, AHostBoundJobGainsFromAGraphAndNotFromFasterKernels) {
  const Trace trace = chain(95, 20);
  EXPECT_NEAR(predicted(trace, {"--speed-up", ".=2"}), 10'010 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--graph"}), 2'120 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--graph", "--speed-up", ".=2"}), 1'120 * kUs, kSlackNs);
}

TEST(WhatIf, WithoutASyncTheHostAndTheGpuOverlap) {
  const Trace trace = run_steps([](TraceBuilder& run) {
    for (int layer = 0; layer < 10; ++layer) {
      run.host_work(400 * kUs);
      run.kernel("layer", kMs);
      run.push("aten::item", RangeKind::kOperator);
      if (layer < 9) run.sync();
      run.pop();
    }
  });
  EXPECT_NEAR(predicted(trace, {}), 14'050 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--remove-sync", "item"}), 10'405 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--fix", "sync-in-step"}), 10'405 * kUs, kSlackNs);
  EXPECT_NEAR(predicted(trace, {"--remove-sync", "Synchronize"}), 10'000 * kUs, kSlackNs);
}

TEST(WhatIf, AGraphThatAKernelLaunchesHoldsUpTheSyncAfterIt) {
  const Trace trace = run_steps([](TraceBuilder& run) {
    run.host_work(kMs);
    run.graph({{"outer", 100 * kUs}, {"inner", 5 * kMs}});
    for (GpuWork& graph : std::span(run.trace.work).last(2)) {
      graph.kind = WorkKind::kGraph;
      graph.detail = kNoIndex;
    }
    run.trace.work.back().correlation_id = kNoCorrelation;
  });
  EXPECT_NEAR(predicted(trace, {"--remove-sync", "Synchronize"}), 5'100 * kUs, kSlackNs);
}

TEST(WhatIf, AHostThatRunsAheadCannotLiveOnItsLead) {
  TraceBuilder run;
  for (int step = 0; step < 12; ++step) {
    run.push("step");
    run.host_work(6 * kMs);
    healthy_work(run);
    run.pop();
  }
  EXPECT_NEAR(predicted(run.finish(), {"--speed-up", ".=10"}), 6'050 * kUs, kSlackNs);
}

TEST(WhatIf, AThreadWaitsForTheOneThatRunsItsBackwardPass) {
  const Trace trace = run_steps([](TraceBuilder& run) {
    run.kernel("forward", kMs);
    run.tid = 101;
    for (int layer = 0; layer < 4; ++layer) {
      run.kernel("backward", 2 * kMs);
      run.sync();
    }
    run.tid = 100;
    run.kernel("update", kMs);
  });
  EXPECT_NEAR(predicted(trace, {"--speed-up", "backward=2"}), 6'025 * kUs, kSlackNs);
}

TEST(WhatIf, AHostThatPollsIsWaiting) {
  TraceBuilder run;
  for (int step = 0; step < kSteps; ++step) {
    run.push("step");
    run.now_ns = run.kernel("all", 10 * kMs).end_ns + 100 * kUs;
    run.pop();
  }
  EXPECT_NEAR(predicted(run.finish(), {"--speed-up", "all=2"}), 5'105 * kUs, kSlackNs);
}

// A 4 ms kernel, and beside it a 3 ms one that the last must wait for.
Trace forked_streams(bool records_wait) {
  return run_steps([&](TraceBuilder& run) {
    run.kernel("main", 4 * kMs);
    run.stream_id = 8;
    run.kernel("side", 3 * kMs);
    run.stream_id = 7;
    const Call wait = run.call("cudaStreamWaitEvent", 5 * kUs);
    if (records_wait)
      run.trace.dependencies.push_back(
          {wait.start_ns, wait.start_ns, wait.correlation_id, 7, 8, wait.thread});
    run.kernel("last", kMs);
  });
}

TEST(WhatIf, AWaitForAnotherStreamHoldsEvenWhereItCostNothing) {
  for (const bool records_wait : {true, false}) {
    const Trace trace = forked_streams(records_wait);
    EXPECT_NEAR(predicted(trace, {"--speed-up", "side=3"}), 5 * kMs, kSlackNs);
    EXPECT_NEAR(predicted(trace, {"--speed-up", "main=4"}), 4 * kMs, kSlackNs);
  }
}

// Each rank computes, and then joins a collective that transfers for 2 ms.
void write_ranks(const std::filesystem::path& folder, const std::vector<int64_t>& computes_ns) {
  const int64_t slowest_ns = std::ranges::max(computes_ns);
  for (size_t rank = 0; rank < computes_ns.size(); ++rank) {
    TraceBuilder builder;
    builder.pid = builder.tid = 100 + static_cast<int64_t>(rank);
    builder.trace.capture.rank = rank;
    builder.trace.capture.world_size = computes_ns.size();
    const auto step = [&](TraceBuilder& run) {
      run.kernel(computes_ns[rank] == slowest_ns ? "slow" : "quick", computes_ns[rank]);
      run.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                 slowest_ns - computes_ns[rank] + 2 * kMs);
    };
    write_recording(run_steps(step, std::move(builder)), folder / (std::to_string(rank) + ".db"));
  }
}

TEST(WhatIf, RanksWaitForEachOtherInACollective) {
  const TemporaryFolder folder;
  write_ranks(folder.path(), {6 * kMs, 10 * kMs, 6 * kMs});
  const auto with = [&](std::vector<std::string> changes) -> int64_t {
    changes.insert(changes.begin(), {"whatif", folder.path()});
    return stepscope_json(changes)["cycle_ns"]["predicted"];
  };
  EXPECT_NEAR(with({"--speed-up", "quick=2"}), 12 * kMs, kSlackNs);
  EXPECT_NEAR(with({"--speed-up", "slow=5"}), 8 * kMs, kSlackNs);
  EXPECT_NEAR(with({"--speed-up", "nccl=2"}), 11 * kMs, kSlackNs);
}

TEST(WhatIf, OverlappedCommunicationIsHiddenUpToItsOwnLength) {
  for (const int64_t collective_ms : {4, 15}) {
    const Trace trace = run_steps([&](TraceBuilder& run) {
      healthy_work(run);
      run.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", collective_ms * kMs);
    });
    EXPECT_NEAR(predicted(trace, {"--overlap"}), std::max<int64_t>(collective_ms, 10) * kMs,
                kSlackNs);
  }
}

TEST(WhatIf, ARareStallKeepsItsShareInALongRun) {
  TraceBuilder run;
  for (int step = 0; step <= 2000; ++step) {
    run.push("step");
    run.push("Python GC");
    run.host_work(step % 400 == 200 ? 400 * kMs : 0);
    run.pop();
    for (int kernel = 0; kernel < 20; ++kernel) run.kernel("layer", 100 * kUs);
    run.sync();
    run.pop();
  }
  const Trace trace = run.finish();
  EXPECT_NEAR(predicted(trace, {"--fix", "garbage-collection"}), 2'005 * kUs, kSlackNs);
}

TEST(WhatIf, WithoutHostCallsAHostBoundJobGetsNoPrediction) {
  Trace trace = chain(195, 20);
  trace.calls.clear();
  for (GpuWork& item : trace.work) item.call = kNoIndex;
  const Json cycles = cycles_of(trace, {"--speed-up", ".=2"});
  EXPECT_EQ(cycles["predicted"], Json());
  EXPECT_THAT(report_of(trace)["replay"]["flaw"].get<std::string>(), HasSubstr("no host calls"));
}

TEST(WhatIf, RefusesAChangeThatTouchesNothing) {
  const std::string run = source_path("examples/fused.db.xz");
  expect_refusal(run_stepscope({"whatif", run, "--speed-up", "nothing=2"}),
                 {"fused.db.xz", "nothing"});
  expect_refusal(run_stepscope({"whatif", run, "--fix", "data-loading"}), {"no finding"});
  expect_refusal(run_stepscope({"whatif", run, "--remove-sync", "nothing"}), {"no sync"});
  for (const char* bad : {"gemm", "gemm=0", "gemm=-2", "gemm=nan", "=2", "gemm=2x"})
    expect_refusal(run_stepscope({"whatif", run, "--speed-up", bad}), {"REGEX=FACTOR"});
}

// The builder itself plays the changed program, and so gives the right answer.
TEST(WhatIf, PredictsRandomProgramsAsTheyWouldRun) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const auto play = [&](int64_t speed) {
      return run_steps([&](TraceBuilder& run) {
        std::mt19937 random(seed);
        run.kernel("target", 1200 * kUs / speed);
        for (int action = 0; action < 60; ++action) {
          const int64_t ns = 12 * kUs * static_cast<int64_t>(1 + random() % 30);
          const auto choice = random() % 10;
          if (choice < 3) run.kernel("target", ns / speed);
          if (choice == 3 || choice == 4) run.kernel("other", ns);
          if (choice == 5) run.sync();
          if (choice > 5) run.host_work(ns);
        }
      });
    };
    const double truth_ns = cycles_of(play(3))["measured"];
    EXPECT_NEAR(predicted(play(1), {"--speed-up", "target=3"}), truth_ns, 0.01 * truth_ns) << seed;
  }
}

TEST(CriticalPath, FollowsWhoeverSetsThePace) {
  const Json on_gpu = report_of(forked_streams(true))["critical_path"];
  EXPECT_EQ(on_gpu["parts"]["kernels"], 5 * kMs);
  EXPECT_THAT(texts_of(on_gpu["kernels"], "short_name"), testing::ElementsAre("main", "last"));
  const Json on_host = report_of(chain(95, 20))["critical_path"]["parts"];
  EXPECT_EQ(on_host["own_code"], 9'500 * kUs);
  EXPECT_EQ(on_host["launch_calls"], 500 * kUs);
  EXPECT_EQ(on_host["kernels"], 20 * kUs);
}

TEST(Untraced, CostsTimeOnlyWhereTheGpuDoesNotHideIt) {
  const auto overview_of = [](Trace trace, const char* tool = "stepscope") {
    trace.capture.tool = tool;
    return report_of(trace)["overview"];
  };
  const Json hidden = overview_of(chain(5, 1000));
  EXPECT_NEAR(hidden["untraced_cycle_ns"], hidden["cycle_ns"], kSlackNs);
  EXPECT_EQ(overview_of(chain(15, 2), "another")["untraced_cycle_ns"], Json());
  const Json exposed = overview_of(chain(15, 2));
  EXPECT_LT(exposed["untraced_cycle_ns"], 0.85 * exposed["cycle_ns"].get<double>());
}

TEST(Savings, OfOneRankHoldOnlyUntilAnotherRankIsTheSlowest) {
  const TemporaryFolder run;
  for (const int rank : {0, 1}) {
    Trace trace = run_steps([&](TraceBuilder& job) {
      job.kernel(rank == 0 ? "cast_to_half" : "some_gemm", (rank == 0 ? 8 : 7) * kMs);
      healthy_work(job);
    });
    trace.capture.rank = rank;
    write_recording(trace, run / (std::to_string(rank) + ".db"));
  }
  EXPECT_EQ(finding_in(stepscope_json({"report", run / "0.db"}), "cast-overhead")["saving_ns"],
            4 * kMs);
  EXPECT_NEAR(finding_in(stepscope_json({"report", run.path()}), "cast-overhead")["saving_ns"], kMs,
              1000);
}

TEST(Examples, EachReplaysAndSavesLessThanItsStep) {
  int runs = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path("examples"))) {
    if (!file.path().string().ends_with(".db.xz") || file.path().stem() == "history.db") continue;
    SCOPED_TRACE(file.path());
    ++runs;
    const Json report = stepscope_json({"report", file.path()});
    const double step_ns = report["overview"]["cycle_ns"];
    EXPECT_NEAR(report["replay"]["replayed_cycle_ns"], step_ns, 0.01 * step_ns);
    for (const Json& finding : report["findings"]) EXPECT_LT(finding["saving_ns"], step_ns);
  }
  EXPECT_GE(runs, 28);
}

TEST(PublicTraces, ReplayToTheirMeasuredStep) {
  for (const char* name : {"field/tl_qwen_h100.json.xz", "field/param_resnet.json.xz",
                           "field/tl_resnet18_train.json.xz", "field/tl_sglang_decode.json.xz"}) {
    const Json cycles =
        stepscope_json({"whatif", shared_path(std::string("traces/") + name)})["cycle_ns"];
    EXPECT_NEAR(cycles["replayed"], cycles["measured"], 0.01 * cycles["measured"].get<double>())
        << name;
  }
}

}  // namespace
}  // namespace stepscope::test
