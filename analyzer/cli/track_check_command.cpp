#include <fmt/format.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/files.h"
#include "cli/console.h"
#include "cli/track_arguments.h"
#include "render/track_gate.h"
#include "render/track_json.h"

namespace stepscope {
namespace {

class TrackCheckCommand : public Command {
 public:
  CommandSpec spec() override {
    CommandSpec spec{
        .name = "track check",
        .position = 53,
        .summary = "Gate a run against its base branch: exit 1 if it regressed, 3 if undecided",
        .arguments = {history_argument(history_),
                      {"RUN", &run_, "A recording or a trace", "", true}},
        .examples = {"stepscope track check history.db run.db --name bert > comment.md",
                     "stepscope track check history.db run.db --name bert --junit gate.xml"}};
    add_series_arguments(spec, series_, true);
    std::vector<std::string> keys = tracked_metric_keys();
    keys.erase(keys.begin() + kImportedMetric);
    spec.arguments.insert(
        spec.arguments.end(),
        {{"--base-branch", &options_.base_branch,
          "Default: the pull request's target, or the trunk", "NAME"},
         {"--commit", &commit_.id, "The run's commit (default: from CI variables or git)", "ID"},
         {"--metric", &metrics_, "Gate on this; repeatable (default: wall_ns and kernel_ns)", "KEY",
          false, keys},
         min_change_argument(min_change_, "Let a smaller change in time pass (default: 1)"),
         {"--junit", &junit_, "Also write JUnit XML", "FILE"},
         {"--json", &json_, "Print JSON instead of Markdown"}});
    steps_.add_to(spec);
    return spec;
  }

  int run() override {
    options_.smallest_fraction =
        min_change_fraction(min_change_).value_or(options_.smallest_fraction);
    if (options_.base_branch.empty()) options_.base_branch = pull_request_base_branch();
    for (const std::string& key : metrics_) options_.metrics.push_back(tracked_metric_index(key));
    for (const std::string& input : {history_, run_}) {
      std::error_code ignored;
      if (std::filesystem::equivalent(junit_, input, ignored))
        throw Error(junit_, "is an input; give --junit another file");
    }
    const HistoryReader history(history_);
    const RunSummary summary = summarize_for_history(run_, steps_);
    const GateResult result = check_run(history, series_of_run(series_, summary),
                                        describe_commit(commit_), summary, options_);
    if (!junit_.empty()) write_file(junit_, gate_junit(result));
    print_result(json_ ? dump_json(gate_json(result)) + "\n"
                       : gate_markdown(result, accept_command()));
    if (result.verdict == Verdict::kInconclusive) return kExitUndecided;
    return result.verdict == Verdict::kRegressed ? kExitRegressed : kExitDone;
  }

 private:
  std::string accept_command() const {
    std::string command =
        fmt::format("stepscope track accept {} {}", shell_word(history_), shell_word(run_));
    for (const auto& [flag, value] : {std::pair("--name", series_.name),
                                      {"--backend", series_.backend},
                                      {"--gpu", series_.gpu},
                                      {"--commit", commit_.id},
                                      {"--base-branch", options_.base_branch}}) {
      if (!value.empty()) command += fmt::format(" {} {}", flag, shell_word(value));
    }
    return command;
  }

  std::string history_;
  std::string run_;
  SeriesFilter series_;
  CommitFlags commit_;
  GateOptions options_;
  std::vector<std::string> metrics_;
  std::optional<double> min_change_;
  std::string junit_;
  bool json_ = false;
  StepArguments steps_;
};

const Registered<TrackCheckCommand> kTrackCheckCommand;

}  // namespace
}  // namespace stepscope
