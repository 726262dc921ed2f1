#pragma once

#include "runtime_shim/gpu/array.h"
#include "runtime_shim/gpu/gpu_backend.h"

namespace stepscope::runtime {

// What a young compiler emits: a kernel for each primitive, with casts to float and back around
// every operation, the vocabulary as it is, an upload for each weight at start-up, temporaries
// allocated and freed within the step, and a synchronize at its end.
class UnfusedBackend final : public GpuBackend {
 public:
  explicit UnfusedBackend(const TrainingConfig& config);

  void start_step(const StepInput& input) override;

 private:
  void run_phases() override;

  void run(const Initialize<Bf16>& op);
  void run(const Clear<Bf16>& op) { launch(op, stream()); }
  void run(const Embedding<Bf16>& op);
  void run(const EmbeddingBackward<Bf16>& op);
  void run(const Dropout<Bf16>& op);
  void run(const Matmul<Bf16>& op);
  void run(const ColumnSum<Bf16>& op);
  void run(const AttentionSoftmax<Bf16>& op);
  void run(const AttentionSoftmaxBackward<Bf16>& op);
  void run(const LayerNorm<Bf16>& op);
  void run(const LayerNormBackward<Bf16>& op);
  void run(const BiasGelu<Bf16>& op);
  void run(const BiasGeluBackward<Bf16>& op);
  void run(const CrossEntropy<Bf16>& op);
  void run(const AdamW<Bf16>& op);

  Workspace workspace_;
  StepState state_;  // The host's copy, whose scalars become kernel arguments.
};

}  // namespace stepscope::runtime
