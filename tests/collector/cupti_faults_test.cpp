// What only a fake can stage: other versions of CUPTI, its failures, and wrapping ids.

#include <algorithm>

#include "job_fixture.h"

namespace stepscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using CuptiFaultsTest = JobTest;
using DoctorTest = JobTest;

TEST_F(CuptiFaultsTest, ReadsTheLayoutsOfCuda12And13) {
  for (const int version : {18, 22, 27, 130001, 130400}) {
    environment.push_back("FAKE_CUPTI_VERSION=" + std::to_string(version));
    record("start launch:200 transfer:64", "--force");
    load();
    EXPECT_EQ(kernel_count(), 200) << version;
    EXPECT_EQ(trace.work.size(), 203);
    EXPECT_EQ(trace.capture.records_spin_waits, version >= 22);
    EXPECT_THAT(quality_ids(), IsEmpty());
  }
}

TEST_F(CuptiFaultsTest, AFlushWhileAThreadIsInACallDoesNotCrashTheProgram) {
  record("start launch:3 hold-us:400000 sync launch:3");
  EXPECT_EQ(result.status, 0);
  load();
  EXPECT_EQ(kernel_count(), 7);
}

TEST_F(CuptiFaultsTest, KernelsWithAFrozenIdAreCountedButNotJoinedToALaunch) {
  environment.emplace_back("FAKE_CUPTI_FROZEN_ID=850");
  record("start launch:200 sync");
  load();
  EXPECT_EQ(kernel_count(), 200);
  EXPECT_EQ(std::ranges::count(trace.work, kNoIndex, &GpuWork::call), 184);
  EXPECT_THAT(quality_ids(), testing::Contains("frozen-correlation-ids"));
}

TEST_F(CuptiFaultsTest, AnUnusableCuptiIsExplainedAndTheProgramRunsOn) {
  const std::vector<std::string> usual = environment;
  for (const auto& [fault, explanation] :
       {std::pair{"FAKE_CUPTI_VERSION=140000", "belongs to CUDA 14"},
        {"FAKE_CUPTI_VERSION=17", "belongs to CUDA 11"},
        {"FAKE_CUPTI_ERROR=15", "newer than the driver"},
        {"STEPSCOPE_CUPTI=/nowhere/libcupti.so", "STEPSCOPE_CUPTI cannot be loaded"}}) {
    environment = usual;
    environment.emplace_back(fault);
    record("start push:step launch:10 sync pop exit:5", "--force");
    load();
    EXPECT_EQ(result.status, 5);
    EXPECT_THAT(result.err, HasSubstr(explanation));
    EXPECT_EQ(kernel_count(), 0);
    EXPECT_THAT(range_names(), ElementsAre("step"));
    EXPECT_THAT(quality_ids(), ElementsAre("cupti-unavailable", "job-failed"));
  }
}

TEST_F(CuptiFaultsTest, LeavesCuptiToAClientThatCameFirstUntilItStops) {
  record("rival-start start launch:50 sync rival-stop sleep-ms:1000 launch:7 sync");
  load();
  EXPECT_EQ(figure("rival_kernels"), 50);
  EXPECT_EQ(kernel_count(), 7);
  EXPECT_THAT(gap_reasons(), ElementsAre(HasSubstr("another profiler")));
}

TEST_F(CuptiFaultsTest, SaysWhyAProfilerOfTheSecondInterfaceIsRefused) {
  record("start launch:3 rival-start-v2 launch:4 sync");
  load();
  EXPECT_THAT(result.err, HasSubstr("V2 interface"));
  EXPECT_EQ(kernel_count(), 7);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_F(CuptiFaultsTest, ResumesWithWholeGraphsWhereCuptiCannotReturnToNodes) {
  environment.emplace_back("FAKE_CUPTI_VERSION=130501");
  record("start capture:10 replay rival-start replay rival-stop sleep-ms:1000 replay sync",
         "--graphs whole");
  load();
  EXPECT_EQ(std::ranges::count(trace.work, WorkKind::kGraph, &GpuWork::kind), 2);
}

TEST_F(CuptiFaultsTest, CountsDroppedRecords) {
  environment.emplace_back("FAKE_CUPTI_DROPS=42");
  record("start launch:10 sync");
  load();
  ASSERT_THAT(quality_ids(), ElementsAre("dropped-records"));
  EXPECT_EQ(trace.quality.notes()[0].count, 42);
  EXPECT_TRUE(trace.quality.notes()[0].records_lost);
}

TEST_F(CuptiFaultsTest, CorrelationIdsGoOnPastTheirWrap) {
  environment.emplace_back("FAKE_FIRST_CORRELATION=4294967200");
  record("start launch:200 sync");
  load();
  EXPECT_TRUE(std::ranges::is_sorted(trace.work, {}, &GpuWork::correlation_id));
  EXPECT_GT(trace.work.back().correlation_id, int64_t{1} << 32);
  EXPECT_THAT(quality_ids(), IsEmpty());
}

TEST_F(DoctorTest, RecordsAKernelWhereItCan) {
  shell(R"("$STEPSCOPE" doctor)");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("recorded a kernel on Fake GPU"));
  EXPECT_THAT(result.out, HasSubstr("This machine can record."));
}

TEST_F(DoctorTest, ExplainsEachObstacle) {
  for (const auto& [obstacle, explanation] :
       {std::pair{"FAKE_INIT_ERROR=100", "sees no GPU"},
        {"FAKE_DRIVER_VERSION=11080", "12 or later is needed"},
        {"FAKE_CUPTI_VERSION=140000", "CUDA 12 and 13 only"},
        {"FAKE_DRIVER_VERSION=12040 STEPSCOPE_CUPTI=libcupti.so", "supports only CUDA 12.4"},
        {"STEPSCOPE_CUPTI=/nowhere", "cannot be loaded"},
        {"CUDA_INJECTION64_PATH=/opt/libToolsInjection64.so", "names another tool"}}) {
    shell(std::string(obstacle) + R"( "$STEPSCOPE" doctor --json)");
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.out, HasSubstr(explanation));
    EXPECT_THAT(result.out, HasSubstr(R"("can_record_gpu": false)"));
  }
}

}  // namespace
}  // namespace stepscope::test
