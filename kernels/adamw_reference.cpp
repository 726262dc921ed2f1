#include <cmath>

#include "kernels/adamw.h"

namespace stepscope::runtime {

void compute(const AdamW<double>& op) {
  const StepState state = *op.state;
  for (size_t i = 0; i < op.count; ++i) {
    const double gradient = op.gradients[i];
    op.means[i] = kAdamBeta1 * op.means[i] + (1 - kAdamBeta1) * gradient;
    op.squares[i] = kAdamBeta2 * op.squares[i] + (1 - kAdamBeta2) * gradient * gradient;
    const double direction = op.means[i] * state.mean_correction /
                             (std::sqrt(op.squares[i] * state.square_correction) + kAdamEpsilon);
    op.weights[i] -= state.learning_rate * (direction + op.weight_decay * op.weights[i]);
    op.working[i] = op.weights[i];
  }
}

}  // namespace stepscope::runtime
