#include "cli/run_input.h"

#include "base/error.h"
#include "cli/console.h"
#include "import/load_run.h"

namespace stepscope {

Trace load_run_with_progress(const std::filesystem::path& file) {
  ProgressBar bar;
  return load_run(file, bar.callback());
}

Job load_job_with_progress(const std::filesystem::path& run, const AnalysisOptions& options) {
  ProgressBar bar;
  return load_job(run, options, bar.callback());
}

void StepArguments::add_to(CommandSpec& spec) {
  spec.arguments.push_back({.names = "--steps",
                            .target = &mode_,
                            .help = "auto uses markers if there are any; infer ignores them",
                            .choices = {"auto", "infer"}});
  spec.arguments.push_back(
      {"--steps-named", &marker_pattern_, "Take the ranges with this name as steps", "REGEX"});
}

StepOptions StepArguments::options() const {
  if (mode_ == "infer" && !marker_pattern_.empty()) {
    throw Error("--steps infer ignores markers, so it cannot go with --steps-named");
  }
  return {.ignore_markers = mode_ == "infer", .marker_pattern = marker_pattern_};
}

}  // namespace stepscope
