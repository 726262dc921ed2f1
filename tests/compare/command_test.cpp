#include <fmt/format.h>

#include <sstream>

#include "base/files.h"
#include "base/utf8.h"
#include "support/paths.h"
#include "toy_job.h"

namespace stepscope::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class CompareOutput : public CompareCommandTest {
 protected:
  std::string base = write(
      ToyJob{repeated({{"a_gemm", 300}, {"scale", 30}, {"softmax", 70}}, 4)}.trace(), "old.db");
  std::string fused =
      write(ToyJob{repeated({{"a_gemm", 300}, {"fused", 20}}, 4)}.trace(), "fused.db");
};

TEST_F(CompareOutput, ReadsAsTextAtAnyWidth) {
  const ProcessResult result = run_stepscope({"compare", base, fused});
  EXPECT_THAT(result.out,
              AllOf(ContainsRegex("Kernels +12 +8 +-4 +-33% +exact +improved"),
                    ContainsRegex("scale \\+ softmax +×4 +2 → 1 +400 µs +80.0 µs +-320 µs"),
                    HasSubstr("Verdict: improved"), HasSubstr("Smallest detectable change"),
                    Not(HasSubstr("\x1b"))));
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(run_process({built_path("bin/compare-runs"), base, fused}).out, result.out);

  std::istringstream lines(run_stepscope({"compare", base, fused}, {{"COLUMNS=80"}}).out);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(display_width(line), 80) << line;
}

TEST_F(CompareOutput, GivesEachTableAsCsv) {
  EXPECT_EQ(run_stepscope({"compare", base, fused, "--csv", "groups"}).out,
            "label,base_kernels,new_kernels,base_ns,new_ns,delta_ns,repeats,scope,base_names,new_"
            "names,run\n"
            "a_gemm,4,4,1200000,1200000,0,4,,a_gemm,a_gemm,fused.db\n"
            "scale + softmax,8,4,400000,80000,-320000,4,,\"scale; softmax\",fused,fused.db\n");
  for (const auto& [table, row] : {std::pair{"metrics", "\nkernels,12,8,-4,-4,-4,improved,"},
                                   std::pair{"changes", "\nscale + softmax,400000,80000,-320000,"},
                                   std::pair{"classes", "\ngemm,4,4,1200000,1200000,0,"},
                                   std::pair{"kernels", "\nsoftmax,4,0,280000,0,-280000,"}}) {
    EXPECT_THAT(run_stepscope({"compare", base, fused, "--csv", table}).out, HasSubstr(row));
  }
}

TEST_F(CompareOutput, GivesThreeRunsOneTable) {
  const std::string slow = write(ToyJob{repeated({{"a_gemm", 800}}, 4)}.trace(), "slow.db");
  const ProcessResult result = run_stepscope({"compare", base, fused, slow, "--gate"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              AllOf(ContainsRegex("old.db +fused.db +slow.db"),
                    ContainsRegex("Kernel time +1.60 ms +1.28 ms +-20% +3.20 ms +\\+100%"),
                    HasSubstr("fused.db: improved"), HasSubstr("slow.db: regressed")));
  EXPECT_THAT(texts_of(stepscope_json({"compare", base, fused, slow})["comparisons"], "verdict"),
              testing::ElementsAre("improved", "regressed"));
  EXPECT_THAT(run_stepscope({"compare", base, fused, slow, "--markdown"}).out,
              ContainsRegex("Kernels . 12 . 8 +-33% "));
}

TEST_F(CompareOutput, TakesTheRunsOfAShellPattern) {
  const Json json = expect_gate("improved", {"--base", base, base, base, "--new", fused, fused});
  EXPECT_EQ(json["base"]["runs"], 3);
  EXPECT_EQ(json["new"]["runs"], 2);
}

TEST_F(CompareOutput, KeepsKernelNamesText) {
  const std::string name = "=a|b`c @all \x1b[31m\"d\",*e*";
  const std::string odd = write(ToyJob{{{"a_gemm", 300}, {name, 5000}}});
  const std::string plain = write(ToyJob{{{"a_gemm", 300}}});
  EXPECT_THAT(run_stepscope({"compare", plain, odd}).out,
              AllOf(HasSubstr("=a|b`c @all \\x1b"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(run_stepscope({"compare", plain, odd, "--markdown"}).out,
              AllOf(testing::StartsWith("### Stepscope: regressed\n"), Not(HasSubstr("a|b")),
                    Not(HasSubstr("b`c")), Not(HasSubstr("@all")), Not(HasSubstr("*e*"))));
  EXPECT_THAT(run_stepscope({"compare", plain, odd, "--csv", "changes"}).out,
              HasSubstr("\n\"'=a|b`c"));
  EXPECT_EQ(stepscope_json({"compare", plain, odd})["kernels"][0]["new"]["name"], name);
}

TEST_F(CompareOutput, ReadsThresholdsFromAFile) {
  const std::string file = folder / "limits.json";
  write_file(file,
             "\xEF\xBB\xBF{\"thresholds\": {\"kernel_ns\": \"30 %\", \"wall_ns\": \"1ms\", "
             "\"kernels\": 4}}\r\n");
  expect_gate("same", {fused, base, "--thresholds", file});
  expect_gate("regressed", {fused, base, "--thresholds", file, "--threshold", "kernels=3"});

  for (const auto& [text, phrase] :
       {std::pair{R"({"thresholds": {"kernel_ns": 0.05}})", "percentage such as 2%"},
        std::pair{R"({"thresholds": {"speed": "1%"}})", "no metric \"speed\""},
        std::pair{R"({"kernel_ns": "1%"})", "\"thresholds\" and \"noise\""},
        std::pair{R"({"format_version": 2})", "format_version 1"},
        std::pair{"[1]", "should be an object"}}) {
    write_file(file, text);
    expect_refusal(run_stepscope({"compare", base, fused, "--thresholds", file}),
                   {"limits.json", phrase});
  }
}

TEST_F(CompareOutput, RefusesWhatItCannotUse) {
  expect_refusal(run_stepscope({"compare", base}), {"BASE NEW"});
  expect_refusal(run_stepscope({"compare", base, "--new", fused}), {"--base"});
  expect_refusal(run_stepscope({"compare", base, folder / "absent.db"}), {"absent.db"});
  expect_refusal(run_stepscope({"compare", base, fused, "--json", "--markdown"}), {"one of"});
  expect_refusal(run_stepscope({"compare", base, fused, "--threshold", "syncs=-1"}),
                 {"syncs", "-1"});
  expect_refusal(run_stepscope({"compare", base, fused, "--noise", "wall_ns=3ms"}), {"percentage"});
  expect_refusal(run_stepscope({"compare", base, fused, "--steps-named", "epoch"}),
                 {"old.db", "epoch"});
}

// The real collector records these, from a fake GPU.
class Ab : public CompareCommandTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(built_path("tests/bin/scenario_driver")))
      GTEST_SKIP() << "no collector";
  }

  // Notes its turn in the file "turns".
  static std::string job(char turn, int kernel_us, int steps = 5) {
    return fmt::format(
        "printf {} >> turns; echo chatter; '{}' start repeat:{} push:step hold-us:{} sync pop end",
        turn, built_path("tests/bin/scenario_driver").string(), steps, kernel_us);
  }

  ProcessResult run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "ab");
    return run_stepscope(
        arguments, {{"LD_LIBRARY_PATH=" + built_path("tests/fake_cuda").string()}, folder.path()});
  }
};

TEST_F(Ab, TakesTurnsUntilTheVerdictIsClear) {
  // A busy machine stretches step time, so only kernel time may decide.
  const ProcessResult result = run({"--base", job('a', 1000), "--new", job('b', 3000), "--noise",
                                    "wall_ns=1000%", "--gate", "--json", "--keep", "runs"});
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_EQ(Json::parse(result.out)["new"]["runs"], 2);
  EXPECT_EQ(read_file(folder / "turns"), "abba");
  EXPECT_TRUE(std::filesystem::exists(folder / "runs/new-2.db"));
  expect_refusal(run({"--base", "true", "--new", "true", "--keep", "runs"}), {"runs", "earlier"});
}

TEST_F(Ab, StopsAtItsLimit) {
  const ProcessResult result =
      run({"--base", job('a', 1000, 1), "--new", job('b', 1000, 1), "--max-rounds", "2", "--gate"});
  EXPECT_EQ(result.status, 3) << result.err;
  EXPECT_THAT(result.out, HasSubstr("Stopped at the limit, after 2 rounds"));
}

TEST_F(Ab, RefusesACommandThatFailsOrDoesNothing) {
  expect_refusal(run({"--base", "exit 7", "--new", "true"}), {"base command", "status 7"});
  expect_refusal(run({"--base", "true", "--new", "true"}), {"base command", "no kernel"});
  expect_refusal(run({"--base", "true", "--new", "true", "--max-rounds", "0"}), {"rounds"});
}

}  // namespace
}  // namespace stepscope::test
