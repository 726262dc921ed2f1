#include <fmt/format.h>

#include "base/error.h"
#include "base/escape.h"
#include "cli/collector_flags.h"
#include "cli/command.h"
#include "cli/console.h"
#include "watch/folder/watch_folder.h"
#include "watch/watcher.h"

namespace stepscope {
namespace {

int capture_on_request(const std::filesystem::path& folder) {
  int status = kExitDone;
  for (const auto& [path, process] : request_captures(folder)) {
    if (process.why_not_captured.empty() && !process.captures.empty()) {
      print_result(terminal_text((path / process.captures.back().file).native()) + "\n");
      continue;
    }
    print_diagnostic(fmt::format("{}: {} was not captured: {}", folder.string(),
                                 process_label(process), process.why_not_captured));
    status = kExitUnusable;
  }
  return status;
}

class WatchCommand : public Command {
 public:
  CommandSpec spec() override {
    return {
        .name = "watch",
        .position = 12,
        .summary = "Time every step of a whole job, and trace when it slows",
        .arguments =
            {{"COMMAND", &request_.command, "The program and its arguments, after --"},
             {"-o,--output", &folder_, "The folder for steps, captures and hangs", "DIR"},
             {"-f,--force", &force_, "Replace an earlier job in that folder"},
             {"--capture", &folder_to_ask_,
              "Have a running job take a capture now, and wait for it", "DIR"},
             {"--only-on-request", &only_on_request_, "Take no capture unless asked to"},
             {"--capture-steps", &capture_steps_, "Trace this many steps in a capture (20)", "N"},
             {"--capture-gap", &capture_gap_s_, "The least time between automatic captures (300)",
              "SECONDS"},
             {"--max-disk", &max_disk_mb_, "Cap each process's captures; the oldest go (150)",
              "MB"},
             {"--hang-after", &hang_after_s_, "Call this much quiet a hang (10, or 20 steps)",
              "SECONDS"},
             {"--step-marker", &step_marker_, "The NVTX range around a step (step)", "NAME"},
             {"--prometheus", &prometheus_, "Write the metrics here; %r stands for the rank",
              "FILE"},
             {"--no-origins", &no_origins_, "Do not capture the line of code behind each call"},
             {job::kConverterFlag, &spool_to_watch_, "", "SPOOL"}},
        .examples = {"stepscope watch -o job -- python train.py",
                     "stepscope watch -o job -- torchrun --nproc-per-node 8 train.py",
                     "stepscope watch --capture job"},
        .handles_signals = true};
  }

  int run() override {
    if (!spool_to_watch_.empty()) {
      watch_for_collector(spool_to_watch_, print_diagnostic);
      return kExitDone;
    }
    if (!folder_to_ask_.empty()) {
      if (!request_.command.empty() || !folder_.empty())
        throw Error("--capture asks a job that is running already, so it takes no -o or program");
      return capture_on_request(folder_to_ask_);
    }
    if (request_.command.empty() || folder_.empty())
      throw Error("name a folder and a program, as in 'stepscope watch -o job -- ./train'");
    request_.folder = folder_;
    request_.notify = print_diagnostic;
    pass_options();
    return watch_program(std::move(request_));
  }

 private:
  void pass_options() {
    const CollectorFlags flags([&](const std::string& name, std::string_view value) {
      request_.environment.set(name, value);
    });
    flags.pass_number("--capture-steps", "CAPTURE_STEPS", capture_steps_);
    flags.pass_number("--capture-gap", "CAPTURE_GAP", capture_gap_s_, /*may_be_zero=*/true);
    flags.pass_number("--max-disk", "MAX_DISK_MB", max_disk_mb_);
    flags.pass_number("--hang-after", "HANG_AFTER", hang_after_s_);
    if (!step_marker_.empty()) flags.pass("STEP_MARKER", step_marker_);
    if (!prometheus_.empty())
      flags.pass("PROMETHEUS", std::filesystem::absolute(prometheus_).native());
    if (force_) flags.pass("FORCE", "1");
    if (only_on_request_) flags.pass("ONLY_ON_REQUEST", "1");
    if (no_origins_) flags.pass("ORIGINS", "0");
  }

  WatchRequest request_;
  std::string folder_;
  std::string folder_to_ask_;
  std::string spool_to_watch_;
  std::string step_marker_;
  std::string prometheus_;
  std::optional<int64_t> capture_steps_;
  std::optional<double> capture_gap_s_;
  std::optional<double> max_disk_mb_;
  std::optional<double> hang_after_s_;
  bool force_ = false;
  bool only_on_request_ = false;
  bool no_origins_ = false;
};

const Registered<WatchCommand> kWatchCommand;

}  // namespace
}  // namespace stepscope
