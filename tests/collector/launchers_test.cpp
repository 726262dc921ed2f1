// `record` under and around torchrun, mpirun and srun.

#include "base/json.h"
#include "job_fixture.h"

namespace stepscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

using LauncherTest = JobTest;

TEST_F(LauncherTest, EachRankGetsItsOwnFile) {
  const std::string launcher =
      R"( sh -c 'for r in 0 1; do RANK=$r WORLD_SIZE=2 "$SCENARIO" start launch:1$r sync; done')";
  shell(R"("$STEPSCOPE" record -o rank%r.db --)" + launcher + "\n" +
        R"("$STEPSCOPE" record -o both.db --)" + launcher + "\n" +
        R"(SLURM_PROCID=5 "$STEPSCOPE" record -o rank%r.db -- "$SCENARIO" push:a pop
           PMI_RANK=6 STEPSCOPE_OUTPUT=rank%r.db LD_PRELOAD="$COLLECTOR" "$SCENARIO" push:a pop)");
  ASSERT_THAT(files(), ElementsAre("both.db", "rank0.db", "rank1.db", "rank5.db", "rank6.db"));
  load("rank1.db");
  EXPECT_EQ(kernel_count(), 11);
  EXPECT_EQ(trace.capture.rank, 1);
  EXPECT_EQ(trace.capture.world_size, 2);
  EXPECT_EQ(load("rank6.db").capture.rank, 6);
  EXPECT_EQ(load("both.db").capture.rank, std::nullopt);
  EXPECT_THAT(trace.process_names,
              UnorderedElementsAre(testing::Pair(testing::_, "scenario_driver (rank 0)"),
                                   testing::Pair(testing::_, "scenario_driver (rank 1)")));
}

TEST_F(LauncherTest, TheInnermostLauncherGivesTheRankAndLeavesNoFileOfItsOwn) {
  shell(R"(for node in 0 1; do
             SLURM_PROCID=$node SLURM_NTASKS=2 "$STEPSCOPE" record -o run/%r.db -- sh -c '
               "$SCENARIO" start
               for local in 0 1; do
                 rank=$((2 * SLURM_PROCID + local))
                 RANK=$rank WORLD_SIZE=4 "$SCENARIO" start launch:1$rank sync sleep-ms:500
               done' &
           done; wait; ls run)");
  ASSERT_EQ(result.out, "0.db\n1.db\n2.db\n3.db\n") << result.err;
  for (int rank = 0; rank < 4; ++rank) {
    load("run/" + std::to_string(rank) + ".db");
    EXPECT_EQ(kernel_count(), 10 + rank);
    EXPECT_EQ(trace.capture.rank, rank);
    EXPECT_EQ(trace.capture.world_size, 4);
  }
}

TEST_F(LauncherTest, RanksOnOtherNodesConvertTheirOwnRecords) {
  shell(R"("$STEPSCOPE" record -o run/%r.db -- sh -c '
             export STEPSCOPE_JOB=${STEPSCOPE_JOB}-elsewhere
             for rank in 0 1; do SLURM_PROCID=$rank "$SCENARIO" start launch:2$rank sync; done
             ls run | grep -v spool; ls "$STEPSCOPE_SPOOL"'; ls run)");
  ASSERT_EQ(result.out, "0.db\n1.db\nlock\n0.db\n1.db\n") << result.err;
  EXPECT_THAT(result.err, HasSubstr("no rank on this host"));
  load("run/0.db");
  EXPECT_EQ(kernel_count(), 20);
}

TEST_F(LauncherTest, WhatAKilledNodeLeftIsFinishedOnceItHasFallenSilent) {
  shell(R"(RANK=3 "$STEPSCOPE" record -o run/%r.db -- "$SCENARIO" start launch:40 \
             signal-parent:9 sync | cat
           for lock in run/*/lock; do printf -- -elsewhere >> "$lock"; done
           "$STEPSCOPE" report run/3.db)");
  EXPECT_EQ(result.status, 2);
  shell(R"(find run -exec touch -d '2 minutes ago' {} +
           "$STEPSCOPE" report run/3.db > /dev/null; ls run)");
  ASSERT_EQ(result.out, "3.db\n") << result.err;
  load("run/3.db");
  EXPECT_EQ(kernel_count(), 40);
}

TEST_F(LauncherTest, TheRanksOfARunningJobCanBeRead) {
  shell(R"("$STEPSCOPE" record -o run/%r.db -- sh -c 'for rank in 0 1; do
             RANK=$rank WORLD_SIZE=2 "$SCENARIO" start launch:1$rank sync; done
             "$STEPSCOPE" report run --json')");
  const Json report = Json::parse(result.out);
  EXPECT_EQ(report["ranks"]["count"], 2);
  EXPECT_EQ(report["totals"]["kernels"], 21);
}

TEST_F(LauncherTest, WorksUnderAndAroundOpenMpi) {
  shell("command -v mpirun");
  if (result.status != 0) GTEST_SKIP() << "no mpirun";
  shell(R"(export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
           mpi="mpirun --oversubscribe --host localhost:3 -n 3"
           $mpi "$STEPSCOPE" record -o under/%r.db -- "$SCENARIO" start launch:7 sync
           "$STEPSCOPE" record -o around/%r.db -- $mpi "$SCENARIO" start launch:7 sync
           echo around/* under/*)");
  ASSERT_EQ(result.out, "around/0.db around/1.db around/2.db under/0.db under/1.db under/2.db\n")
      << result.err;
  for (const char* file : {"around/2.db", "under/2.db"}) {
    load(file);
    EXPECT_EQ(kernel_count(), 7);
    EXPECT_EQ(trace.capture.rank, 2);
    EXPECT_EQ(trace.capture.world_size, 3);
  }
}

}  // namespace
}  // namespace stepscope::test
