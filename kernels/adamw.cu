#include "kernels/adamw.h"
#include "kernels/launch.cuh"
#include "kernels/pack.cuh"

namespace stepscope::runtime {
namespace {

template <int kWidth>
__global__ void __launch_bounds__(kFlatBlockThreads) adamw(AdamW<Bf16> op) {
  const size_t first = flat_thread() * kWidth;
  if (first >= op.count) return;
  const StepState state = *op.state;
  const Floats<kWidth> gradients = load<kWidth>(op.gradients + first);
  const Floats<kWidth> means =
      load<kWidth>(op.means + first) * kAdamBeta1 + gradients * (1 - kAdamBeta1);
  const Floats<kWidth> squares =
      load<kWidth>(op.squares + first) * kAdamBeta2 + gradients * gradients * (1 - kAdamBeta2);
  Floats<kWidth> weights = load<kWidth>(op.weights + first);
  for (int i = 0; i < kWidth; ++i) {
    const float deviation = sqrtf(squares[i] * state.square_correction) + kAdamEpsilon;
    const float direction = means[i] * state.mean_correction * fast_reciprocal(deviation);
    weights[i] -= state.learning_rate * (direction + op.weight_decay * weights[i]);
  }
  store(op.means + first, means);
  store(op.squares + first, squares);
  store(op.weights + first, weights);
  store(op.working + first, weights);
}

}  // namespace

void launch(const AdamW<Bf16>& op, Stream stream) {
  const int width = op.count % 4 == 0 ? 4 : 1;
  launch_flat(width == 4 ? adamw<4> : adamw<1>, op.count / width, stream, op);
}

}  // namespace stepscope::runtime
