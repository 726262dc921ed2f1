#pragma once

#include "runtime_shim/gpu/fused_backend.h"

namespace stepscope::runtime {

// Captures the fused step once and replays it as one CUDA graph. The host stays a few steps ahead,
// so the GPU never waits for it.
class GraphBackend final : public FusedBackend {
 public:
  explicit GraphBackend(const TrainingConfig& config);

 private:
  void run_phases() override;

  Owned<cudaGraphExec_t, cudaGraphExecDestroy> step_;
};

}  // namespace stepscope::runtime
