#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "api/api.h"
#include "cli/command.h"
#include "cli/console.h"

namespace stepscope {

// These finish what a killed job left of the run, and then read it, with a progress bar.
auto with_repaired_run(const std::filesystem::path& run, const auto& read) {
  ProgressBar bar;
  repair_run(run, bar.callback());
  return read(bar.callback());
}
Trace open_repaired_run(const std::filesystem::path& run);
Report report_repaired_run(const std::filesystem::path& run, const ReportOptions& options);

// --steps and --steps-named, for every command that looks at steps.
class StepArguments {
 public:
  void add_to(CommandSpec& spec);
  StepOptions options() const;
  void refuse_for_watched_job(const std::filesystem::path& folder) const;  // If either is given.

 private:
  std::string mode_ = "auto";
  std::string marker_pattern_;
};

}  // namespace stepscope
