#pragma once

#include <vector>

#include "base/process.h"
#include "runtime_shim/training.h"
#include "support/paths.h"

namespace stepscope::runtime {

// The loss of each step, on the synthetic text.
inline std::vector<double> losses_of(Backend& backend, const TrainingConfig& config, int steps) {
  std::vector<double> losses;
  train(backend, config, synthetic_corpus(config), steps,
        [&](const StepResult& step) { losses.push_back(step.loss); });
  return losses;
}

inline std::vector<double> losses_of(const std::string& backend, const TrainingConfig& config,
                                     int steps) {
  return losses_of(*make_backend(backend, config), config, steps);
}

inline std::string train_program() {
  return test::built_path("bin/stepscope-train");
}

inline ProcessResult run_train(std::vector<std::string> arguments,
                               const ProcessOptions& options = {}) {
  arguments.insert(arguments.begin(), train_program());
  return run_process(arguments, options);
}

}  // namespace stepscope::runtime
