#pragma once

#include "kernels/cublas.h"
#include "kernels/device_memory.h"
#include "runtime_shim/backend.h"
#include "runtime_shim/plan.h"

namespace stepscope::runtime {

// Nothing if the GPU backends can run. Otherwise the reason, to follow "but".
std::optional<std::string> why_no_gpu();

// What the GPU backends share: one stream, the plan's memory, and a ring of host buffers through
// which inputs and losses pass while steps are in flight.
class GpuBackend : public Backend {
 public:
  ~GpuBackend() override;

  std::string device_name() const override;
  const BertParameters& parameters() const override { return plan_.parameters; }
  int steps_in_flight() const override { return static_cast<int>(slots_.size()) - 1; }
  void start_step(const StepInput& input) override;
  StepResult finish_step() override;
  std::vector<double> read_gradient(const Parameter& parameter) override;

 protected:
  struct Habits {
    int vocabulary_multiple;
    int steps_in_flight;
    bool pins_host_memory;
  };

  GpuBackend(const TrainingConfig& config, const Habits& habits);

  // Queues the plan's phases.
  virtual void run_phases() = 0;

  void* allocate(size_t bytes);
  void copy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind);
  void synchronize();

  const TrainingConfig& config() const { return config_; }
  const Plan<Bf16>& plan() const { return plan_; }
  Stream stream() const { return stream_.get(); }
  Cublas& cublas() { return cublas_; }

 private:
  using HostMemory = std::unique_ptr<void, void (*)(void*)>;

  struct Slot {
    HostMemory input;
    HostMemory losses;
    Owned<cudaEvent_t, cudaEventDestroy> done;
  };

  // The ring has a slot to spare, which keeps the event of the step before the oldest in flight.
  Slot& slot_of(int64_t step) { return slots_[(step + slots_.size()) % slots_.size()]; }

  TrainingConfig config_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Cublas cublas_;
  std::vector<DeviceMemory> allocations_;
  Plan<Bf16> plan_;
  std::vector<Slot> slots_;
  int64_t started_ = 0;
  int64_t finished_ = 0;
};

}  // namespace stepscope::runtime
