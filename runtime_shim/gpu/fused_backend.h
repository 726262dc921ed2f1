#pragma once

#include "runtime_shim/gpu/gpu_backend.h"

namespace stepscope::runtime {

// One kernel for each operation, a padded vocabulary, pinned input and no allocation in the step.
// config.fault brings back one mistake.
class FusedBackend : public GpuBackend {
 public:
  explicit FusedBackend(const TrainingConfig& config);

 protected:
  FusedBackend(const TrainingConfig& config, int steps_in_flight);

  void run_phases() override;

 private:
  template <typename Op>
  void run(const Op& op) {
    launch(op, stream());
  }
  void run(const Matmul<Bf16>& op) { cublas().launch(op, stream()); }
  void run(const AttentionSoftmax<Bf16>& op);
  void run(const CrossEntropy<Bf16>& op);

  void move_weights(cudaMemcpyKind direction);

  Bf16* scores_copy_ = nullptr;     // Only under Fault::kAttentionCopy.
  std::vector<Bf16> host_weights_;  // Only under Fault::kPageableWeights.
};

}  // namespace stepscope::runtime
