#pragma once

#include <memory>

#include "runtime_shim/parameters.h"
#include "runtime_shim/step_input.h"

namespace stepscope::runtime {

struct StepResult {
  double loss = 0;
  int64_t duration_ns = 0;  // On a GPU, from the end of the step before, idle time included.
};

// Owns a plan of the model and its memory, and runs the plan's operations in its own way.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string device_name() const = 0;
  virtual const BertParameters& parameters() const = 0;

  // How many steps may have been started and not yet finished.
  virtual int steps_in_flight() const = 0;
  virtual void start_step(const StepInput& input) = 0;
  // Waits for the oldest step in flight.
  virtual StepResult finish_step() = 0;

  // As the last step left it.
  virtual std::vector<double> read_gradient(const Parameter& parameter) = 0;
};

const std::vector<std::string>& backend_names();

// Throws Error if the backend needs a GPU that this build or this machine lacks.
std::unique_ptr<Backend> make_backend(const std::string& name, const TrainingConfig& config);

}  // namespace stepscope::runtime
