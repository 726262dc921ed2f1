// Lines, modules and phases, from recordings and from Kineto's frames.

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/temporary.h"
#include "store/recording.h"
#include "support/cli.h"
#include "support/paths.h"
#include "support/programs.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Two layers that each run a 1 ms product and a norm. The norm's code is at `norm_line`.
Trace two_layers(int32_t norm_line, int64_t norm_ns) {
  return run_steps([&](TraceBuilder& run) {
    Trace& trace = run.trace;
    const auto frame = [&](Index caller, const char* file, int32_t line, const char* module = "",
                           const std::string& path = "") {
      return trace.frames.intern({caller, trace.strings.intern(file),
                                  trace.strings.intern("forward"), line,
                                  trace.strings.intern(module), trace.strings.intern(path)});
    };
    const auto launch = [&](const char* name, int64_t ns, Index stack) {
      run.kernel(name, ns);
      trace.calls.back().source = trace.sources.intern({stack});
    };
    const char* const torch = "/env/site-packages/torch/nn/modules/module.py";
    const Index model = frame(frame(kNoIndex, "/src/train.py", 9), torch, 1, "Model");
    for (const std::string layer : {"layers.0", "layers.1"}) {
      const Index caller = frame(model, "/src/model.py", 30);
      launch("product", kMs, frame(caller, torch, 1, "Linear", layer + ".proj"));
      launch("norm", norm_ns,
             frame(frame(caller, torch, 1, "Norm", layer + ".norm"), "/src/norm.py", norm_line));
    }
  });
}

// Such a run is too large for all its steps to be looked at.
TEST(Origins, OneStallInALargeRunCountsOnce) {
  constexpr int kManySteps = 64;
  TraceBuilder run;
  Trace& trace = run.trace;
  const auto launch_at = [&](int32_t line) {
    run.kernel("add", kUs);
    trace.calls.back().source = trace.sources.intern({trace.frames.intern(
        {kNoIndex, trace.strings.intern("/src/train.py"), kEmptyString, line})});
  };
  for (int step = 0; step < kManySteps; ++step) {
    run.push("step");
    for (int kernel = 0; kernel < 5000; ++kernel) launch_at(1);
    if (step == 31) run.host_work(kManySteps * 100 * kMs);
    launch_at(2);
    run.sync();
    run.pop();
  }
  const Json line = report_of(run.finish())["host_lines"].at(0);
  EXPECT_EQ(line["line"], 2);
  EXPECT_NEAR(line["ns_per_step"], 100 * kMs, 2 * kMs);
}

TEST(Origins, EachKernelCountsOnceByModuleAndOnceByLine) {
  const Json report = report_of(two_layers(12, 200 * kUs));
  EXPECT_THAT(texts_of(report["modules"], "class"), ElementsAre("Linear", "Norm"));
  EXPECT_THAT(texts_of(report["module_paths"], "path"),
              ElementsAre("layers.*.proj", "layers.*.norm"));
  EXPECT_THAT(texts_of(report["lines"], "file"), ElementsAre("/src/model.py", "/src/norm.py"));
  EXPECT_THAT(integers_of(report["lines"], "kernel_ns"), ElementsAre(12 * kMs, 2'400 * kUs));
  EXPECT_THAT(run_report(two_layers(12, 200 * kUs), {"--csv", "lines"}).out,
              HasSubstr("/src/norm.py,12,forward,12,2400000"));
}

class TwoRuns : public testing::Test {
 protected:
  Json compared(const Trace& base, const Trace& changed) const {
    write_recording(base, folder / "base.db");
    write_recording(changed, folder / "new.db");
    return stepscope_json({"compare", folder / "base.db", folder / "new.db"});
  }

  TemporaryFolder folder;
};

TEST_F(TwoRuns, AChangeIsNamedByItsModuleAndLine) {
  const Json changes = compared(two_layers(12, 200 * kUs), two_layers(12, 500 * kUs))["changes"];
  EXPECT_THAT(texts_of(changes, "cause"), ElementsAre(HasSubstr("norm.py:12")));
}

TEST_F(TwoRuns, ALineThatOnlyMovedIsNoChange) {
  const Json comparison = compared(two_layers(12, 200 * kUs), two_layers(15, 200 * kUs));
  EXPECT_EQ(comparison["verdict"], "same");
  EXPECT_EQ(comparison["changes"], Json::array());
  EXPECT_EQ(integers_of(comparison["groups"], "base_kernels"),
            integers_of(comparison["groups"], "new_kernels"));
}

TEST(Origins, ExportsKeepTheStacks) {
  const TemporaryFolder folder;
  write_recording(two_layers(12, 200 * kUs), folder / "run.db");
  for (const char* file : {"run.folded", "run.json"})
    ASSERT_EQ(run_stepscope({"export", folder / "run.db", "-o", folder / file}).status, 0);
  EXPECT_THAT(read_file(folder / "run.folded"), HasSubstr("forward (norm.py:12);norm 2400000\n"));
  EXPECT_THAT(read_file(folder / "run.json"), HasSubstr("norm.py:12"));
}

TEST(Origins, ComeFromKinetosPythonFrames) {
  const Json report = stepscope_json({"report", shared_path("traces/field/tl_qwen_h100.json.xz")});
  const auto norm = std::ranges::find(report["modules"], "Qwen2RMSNorm",
                                      [](const Json& module) { return module["class"]; });
  ASSERT_NE(norm, report["modules"].end());
  EXPECT_EQ((*norm)["kernels"], 392);
  EXPECT_NEAR((*norm)["kernel_ns"], 7'400 * kUs, 50 * kUs);
  EXPECT_EQ(finding_in(report, "sync-in-step")["origin"]["line"], 243);
}

TEST(Origins, ABackwardKernelHasItsForwardLine) {
  const Json report =
      stepscope_json({"report", source_path("examples/clinic/strided-softmax.cured.db.xz")});
  EXPECT_THAT(texts_of(report["phases"], "phase"), Contains("optimizer"));
  const Json& linear = report["modules"].at(0);
  EXPECT_EQ(linear["class"], "Linear");
  // Each product has two gradients.
  EXPECT_NEAR(linear["backward_ns_per_step"].get<double>() / linear["ns_per_step"].get<double>(),
              2.0 / 3, 0.05);
}

}  // namespace
}  // namespace stepscope::test
