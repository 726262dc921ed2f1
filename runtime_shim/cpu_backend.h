#pragma once

#include "runtime_shim/backend.h"
#include "runtime_shim/plan.h"

namespace stepscope::runtime {

// The reference: each operation's plain loops, in double precision, on one thread.
class CpuBackend final : public Backend {
 public:
  // Throws Error if the model would take more than half of the machine's memory.
  explicit CpuBackend(const TrainingConfig& config);

  std::string device_name() const override { return "the CPU"; }
  const BertParameters& parameters() const override { return plan_.parameters; }
  int steps_in_flight() const override { return 1; }
  void start_step(const StepInput& input) override;
  StepResult finish_step() override { return result_; }
  std::vector<double> read_gradient(const Parameter& parameter) override;

  const Plan<double>& plan() const { return plan_; }

 private:
  void* allocate(size_t bytes);

  TrainingConfig config_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> allocations_;
  size_t allocated_bytes_ = 0;
  Plan<double> plan_;
  StepResult result_;
};

}  // namespace stepscope::runtime
