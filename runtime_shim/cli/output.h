#pragma once

#include "runtime_shim/backend.h"
#include "runtime_shim/cli/options.h"

namespace stepscope::runtime {

// Prints a run to stdout: text as it goes, or JSON at its end.
class TrainOutput {
 public:
  TrainOutput(const TrainOptions& options, const Backend& backend);

  void add(const StepResult& step);
  void finish() const;

 private:
  int64_t median_step_ns() const;
  void print_json() const;

  const TrainOptions& options_;
  std::string device_;
  size_t parameters_;
  std::vector<StepResult> steps_;
};

}  // namespace stepscope::runtime
