#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/command.h"
#include "ranks/job.h"

namespace stepscope {

// load_run, with a progress bar.
Trace load_run_with_progress(const std::filesystem::path& file);

// load_job, likewise.
Job load_job_with_progress(const std::filesystem::path& run, const AnalysisOptions& options);

// --steps and --steps-named, for every command that looks at steps.
class StepArguments {
 public:
  void add_to(CommandSpec& spec);
  StepOptions options() const;

 private:
  std::string mode_ = "auto";
  std::string marker_pattern_;
};

}  // namespace stepscope
