#include "cli/run_input.h"

#include "base/error.h"

namespace stepscope {

Trace open_repaired_run(const std::filesystem::path& run) {
  return with_repaired_run(run, [&](const Progress& progress) { return open_run(run, progress); });
}

Report report_repaired_run(const std::filesystem::path& run, const ReportOptions& options) {
  return with_repaired_run(
      run, [&](const Progress& progress) { return report(run, options, progress); });
}

void StepArguments::add_to(CommandSpec& spec) {
  spec.arguments.push_back({.names = "--steps",
                            .target = &mode_,
                            .help = "auto uses markers if there are any; infer ignores them",
                            .choices = {"auto", "infer"}});
  spec.arguments.push_back(
      {"--steps-named", &marker_pattern_, "Take the ranges with this name as steps", "REGEX"});
}

void StepArguments::refuse_for_watched_job(const std::filesystem::path& folder) const {
  if (mode_ == "auto" && marker_pattern_.empty()) return;
  throw Error(folder,
              "is a watched job, whose steps were found as it ran; see watch --step-marker");
}

StepOptions StepArguments::options() const {
  return parse_step_options(mode_, marker_pattern_);
}

}  // namespace stepscope
