#include <gmock/gmock.h>

#include <sstream>

#include "support/cli.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

using testing::HasSubstr;

// What bash offers for the last word of the line.
std::string completions_of(const std::string& line) {
  const std::string script =
      run_stepscope({"manual", "--bash-completion"}).out + "COMP_WORDS=(" + line +
      "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _stepscope; echo -n \"${COMPREPLY[*]}\"";
  return run_process({"bash", "-c", script}).out;
}

TEST(Help, EveryCommandHasExamplesAndIsInTheManPage) {
  const std::string page = run_stepscope({"manual"}).out;
  std::istringstream commands(completions_of("stepscope ''"));
  int seen = 0;
  for (std::string command; commands >> command; ++seen) {
    const ProcessResult help = run_stepscope({command, "--help"});
    EXPECT_EQ(help.status, 0) << command;
    EXPECT_THAT(help.out, HasSubstr("Examples\n  ")) << command;
    EXPECT_THAT(page, HasSubstr(".SS\n\\&stepscope " + command));
  }
  EXPECT_GE(seen, 9);
}

TEST(Help, CompletesCommandsOptionsAndChoices) {
  EXPECT_EQ(completions_of("stepscope rep"), "report");
  EXPECT_EQ(completions_of("stepscope report --js"), "--json");
  EXPECT_EQ(completions_of("stepscope report run.db --steps ''"), "auto infer");
  EXPECT_EQ(completions_of("compare-runs --ga"), "--gate");
  EXPECT_EQ(completions_of("stepscope record -- ls --"), "");
}

TEST(Help, BadUsageGetsOneLine) {
  expect_refusal(run_stepscope({"reprot", "run.db"}),
                 {"unexpected command 'reprot'", "stepscope --help"});
  expect_refusal(run_stepscope({"report", "run.db", "--jsno"}),
                 {"unexpected option '--jsno'", "report --help"});
  expect_refusal(run_stepscope({"report"}), {"RUN is required"});
  EXPECT_EQ(run_stepscope({}).status, 2);
}

TEST(Help, CompareRunsIsCompare) {
  EXPECT_EQ(run_process({built_path("bin/compare-runs"), "--help"}).out,
            run_stepscope({"compare", "--help"}).out);
  EXPECT_THAT(run_stepscope({"--version"}).out, testing::StartsWith("stepscope 0."));
}

}  // namespace
}  // namespace stepscope::test
