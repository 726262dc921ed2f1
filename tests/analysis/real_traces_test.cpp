#include <gmock/gmock.h>

#include <fstream>

#include "analysis/analysis.h"
#include "findings/diagnosis.h"
#include "import/open_run.h"
#include "model/names/kernel_name.h"
#include "summary/metrics.h"
#include "support/cli.h"
#include "support/paths.h"
#include "support/programs.h"

namespace stepscope::test {
namespace {

using testing::HasSubstr;

Json report_on(const std::string& file) {
  return stepscope_json({"report", shared_path("traces/" + file)});
}

void expect_budgets_add_up(const Analysis& analysis) {
  for (size_t index = 0; index < analysis.steps.items.size(); ++index) {
    const StepMeasures& figures = analysis.step_measures[index];
    ASSERT_EQ(figures.gpu.total_ns(), analysis.steps.items[index].cycle_ns());
    ASSERT_EQ(figures.wall_gpu.total_ns(), analysis.steps.items[index].wall_ns());
    ASSERT_EQ(figures.host.total_ns(), analysis.steps.items[index].host_ns());
    for (const auto& part : kGpuBudgetParts) ASSERT_GE(figures.gpu.*part.gpu_part, 0);
  }
}

TEST(RealTraces, BudgetsAddUpAndOnlyFullQueuesSpin) {
  std::set<std::string> spinning;
  for (const char* folder : {"h200", "kineto", "nsys", "damaged"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             shared_path(std::string("traces/") + folder))) {
      if (entry.is_directory() || entry.path().extension() == ".tsv") continue;
      SCOPED_TRACE(entry.path());
      const Trace trace = open_run(entry.path());
      const Analysis analysis = analyze(trace);
      expect_budgets_add_up(analysis);
      const std::vector<Finding> findings = diagnose(analysis).findings;
      EXPECT_LE(findings.size(), 6);
      if (!analysis.waits.spins.empty()) spinning.insert(entry.path().filename());
    }
  }
  EXPECT_THAT(spinning, testing::ElementsAre("hta_cudagraph_16rank_r0.json.gz",
                                             "nsys-launch-queue-full.sqlite.xz",
                                             "nsys-resnet-cuda-graph.sqlite.xz"));
}

TEST(RealTraces, TheStormSpinsInThreeCalls) {
  const Json report = report_on("h200/nsys-launch-queue-full.sqlite.xz");
  const Json& totals = report["totals"];
  EXPECT_EQ(totals["spin_waits"], 3);
  EXPECT_NEAR(totals["spin_wait_ns"], 155e6, 0.001 * 155e6);
  EXPECT_NEAR(totals["launch_ns"].get<double>() / totals["launches"].get<double>(), 6000, 300);
  EXPECT_EQ(report["spins"]["source"], "inferred");
  EXPECT_EQ(report["spins"]["full_queue_depth"], 1022);
  EXPECT_LT(finding_in(report, "launch-queue-full")["ns_per_step"], 20 * kMs);
  EXPECT_THAT(finding_in(report, "launch-bound")["message"].get<std::string>(), HasSubstr("4,122"));
}

// Returns the kernels of a step, by their canonical names.
std::map<std::string, double> expect_eager_bert(const Json& report) {
  EXPECT_EQ(report["overview"]["bound"], "host");
  EXPECT_THAT(texts_of(report["findings"], "id"),
              testing::ElementsAre("launch-bound", "unfused-attention"));
  EXPECT_THAT(report["findings"][0]["message"].get<std::string>(),
              HasSubstr("The host is the limit:"));
  EXPECT_THAT(report["replay"]["later"],
              testing::IsSupersetOf({"unaligned-gemm", "cast-overhead"}));
  std::map<std::string, double> counts;
  for (const Json& kernel : report["kernels"]) {
    if (kernel["count_per_step"] == 0) continue;
    const std::string name = canonical_kernel_name(kernel["name"].get<std::string>());
    counts[name + kernel["short_name"].dump() + kernel["class"].dump()] +=
        kernel["count_per_step"].get<double>();
  }
  return counts;
}

TEST(RealTraces, BothToolsGiveOneDiagnosisOfEagerBert) {
  const Json kineto = report_on("h200/kineto-bert-eager.json.gz");
  EXPECT_EQ(expect_eager_bert(kineto),
            expect_eager_bert(report_on("h200/nsys-bert-eager.sqlite.xz")));
}

TEST(RealTraces, ASlowDataLoaderIsNamed) {
  const Json first = report_on("kineto/tb_2021jun_resnet50_workers0.json.gz")["findings"][0];
  EXPECT_EQ(first["id"], "data-loading");
  EXPECT_THAT(first["evidence"][0].get<std::string>(), HasSubstr("DataLoader"));
  EXPECT_EQ(finding_in(report_on("kineto/tb_2021jun_resnet50_workers4.json.gz"), "data-loading"),
            Json());
}

void expect_kernel_table(const Json& report, const Json& published) {
  ASSERT_EQ(report["kernels"].size(), published.size());
  for (const Json& kernel : report["kernels"]) {
    const Json& row = published.at(kernel["name"].get<std::string>());
    EXPECT_EQ(kernel["count"], row["calls"]);
    for (const std::string figure : {"total", "min", "max"})
      EXPECT_EQ(kernel[figure + "_ns"], row[figure + "_us"].get<int64_t>() * kUs);
  }
}

void expect_step_breakdown(const Json& report, const Json& published) {
  size_t step = 0;
  for (const Json& row : published) {
    const Json& budget = report["steps"]["items"][step++]["budget"];
    EXPECT_NEAR(budget["kernels"], row["Kernel"].get<double>() * kUs,
                0.001 * row["Kernel"].get<double>() * kUs);
    EXPECT_NEAR(budget["copies"], (row["Memcpy"].get<double>() + row["Memset"].get<double>()) * kUs,
                10 * kUs);
  }
}

TEST(RealTraces, AgreeWithWhatOtherToolsPublished) {
  int checked = 0;
  for (const Json& entry :
       Json::parse(std::ifstream(shared_path("traces/published-values.json")))) {
    SCOPED_TRACE(entry["file"].dump());
    const Json& value = entry["value"];
    if (entry["metric"] == "gpu_timeline_ms") {
      const Json overview = report_on(entry["file"])["overview"];
      EXPECT_NEAR(overview["best_wall_ns"], value["busy_time"].get<double>() * kMs, 50);
    } else if (entry["metric"] == "kernel_table") {
      expect_kernel_table(report_on(entry["file"]), value);
    } else if (entry["metric"] == "step_breakdown_us") {
      expect_step_breakdown(report_on(entry["file"]), value);
    } else {
      continue;
    }
    ++checked;
  }
  EXPECT_EQ(checked, 7);
}

}  // namespace
}  // namespace stepscope::test
