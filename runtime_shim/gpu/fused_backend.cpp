#include "runtime_shim/gpu/fused_backend.h"

#include "kernels/primitives.h"

namespace stepscope::runtime {
namespace {

// Rows of 128 bytes, which cuBLASLt's fastest kernels want.
constexpr int kAlignedVocabularyMultiple = 64;
// One step of the largest model fits in the driver's launch queue; two do not.
constexpr int kFusedStepsInFlight = 1;
constexpr int kRunAheadStepsInFlight = 64;

}  // namespace

FusedBackend::FusedBackend(const TrainingConfig& config)
    : FusedBackend(config, config.fault == Fault::kRunAhead ? kRunAheadStepsInFlight
                                                            : kFusedStepsInFlight) {}

FusedBackend::FusedBackend(const TrainingConfig& config, int steps_in_flight)
    : GpuBackend(config,
                 {.vocabulary_multiple =
                      config.fault == Fault::kUnalignedVocabulary ? 1 : kAlignedVocabularyMultiple,
                  .steps_in_flight = steps_in_flight,
                  .pins_host_memory = true}) {
  for (const Initialize<Bf16>& initializer : plan().initializers) run(initializer);
  if (config.fault == Fault::kAttentionCopy) {
    const size_t scores =
        static_cast<size_t>(config.tokens()) * config.model.heads * config.sequence;
    scores_copy_ = static_cast<Bf16*>(allocate(scores * sizeof(Bf16)));
  }
  if (config.fault == Fault::kPageableWeights) {
    host_weights_.resize(parameters().end);
    move_weights(cudaMemcpyDeviceToHost);
  }
  synchronize();
}

void FusedBackend::run_phases() {
  const bool weights_live_on_host = !host_weights_.empty();
  if (weights_live_on_host) move_weights(cudaMemcpyHostToDevice);
  const auto run_operation = [this](const Operation<Bf16>& operation) {
    std::visit([this](const auto& op) { this->run(op); }, operation);
  };
  run_stages(plan().phases, config().markers, run_operation, [this] {
    if (config().fault == Fault::kSyncPerLayer) synchronize();
  });
  if (weights_live_on_host) move_weights(cudaMemcpyDeviceToHost);
}

void FusedBackend::run(const AttentionSoftmax<Bf16>& op) {
  AttentionSoftmax<Bf16> softmax = op;
  if (scores_copy_) {
    primitives::copy(op.scores, scores_copy_, static_cast<size_t>(op.rows) * op.keys, stream());
    softmax.scores = scores_copy_;
  }
  launch(softmax, stream());
}

void FusedBackend::run(const CrossEntropy<Bf16>& op) {
  if (config().fault == Fault::kRegisterHeavySoftmax) {
    launch_register_heavy(op, stream());
  } else {
    launch(op, stream());
  }
}

// As when a step is a pure function whose every weight is a separate input and output.
void FusedBackend::move_weights(cudaMemcpyKind direction) {
  const bool to_device = direction == cudaMemcpyHostToDevice;
  const Marker marker(config().markers, to_device ? "input" : "output");
  Bf16* target = to_device ? plan().working : host_weights_.data();
  const Bf16* source = to_device ? host_weights_.data() : plan().working;
  for (const Parameter& parameter : parameters().all) {
    copy(target + parameter.offset, source + parameter.offset, parameter.count * sizeof(Bf16),
         direction);
  }
}

}  // namespace stepscope::runtime
