#include <cmath>

#include "kernels/layer_norm.h"

namespace stepscope::runtime {

void compute(const LayerNorm<double>& op) {
  if (op.residual) {
    const DropoutMask mask(op.dropout);
    for (size_t i = 0; i < static_cast<size_t>(op.rows) * op.columns; ++i)
      op.values[i] = op.residual[i] + (op.values[i] + op.bias[i % op.columns]) * mask.factor(i);
  }
  for (int row = 0; row < op.rows; ++row) {
    const size_t first = static_cast<size_t>(row) * op.columns;
    const double* x = op.values + first;
    double mean = 0;
    for (int i = 0; i < op.columns; ++i) mean += x[i] / op.columns;
    double variance = 0;
    for (int i = 0; i < op.columns; ++i) variance += (x[i] - mean) * (x[i] - mean) / op.columns;
    const double inverse_deviation = 1 / std::sqrt(variance + kLayerNormEpsilon);
    for (int i = 0; i < op.columns; ++i)
      op.output[first + i] = (x[i] - mean) * inverse_deviation * op.gain[i] + op.shift[i];
    op.means[row] = mean;
    op.inverse_deviations[row] = inverse_deviation;
  }
}

void compute(const LayerNormBackward<double>& op) {
  const LayerNorm<double>& forward = op.forward;
  const int columns = forward.columns;
  for (int row = 0; row < forward.rows; ++row) {
    const size_t first = static_cast<size_t>(row) * columns;
    const auto normalised = [&](int i) {
      return (forward.values[first + i] - forward.means[row]) * forward.inverse_deviations[row];
    };
    double* gradient = op.gradient + first;
    double mean = 0;
    double projection = 0;
    for (int i = 0; i < columns; ++i) {
      op.gain_gradient[i] += gradient[i] * normalised(i);
      op.shift_gradient[i] += gradient[i];
      gradient[i] *= forward.gain[i];
      mean += gradient[i] / columns;
      projection += gradient[i] * normalised(i) / columns;
    }
    for (int i = 0; i < columns; ++i)
      gradient[i] =
          (gradient[i] - mean - normalised(i) * projection) * forward.inverse_deviations[row];
  }
  if (!forward.residual) return;
  const DropoutMask mask(forward.dropout);
  for (size_t i = 0; i < static_cast<size_t>(forward.rows) * columns; ++i) {
    op.branch_gradient[i] = op.gradient[i] * mask.factor(i);
    op.bias_gradient[i % columns] += op.branch_gradient[i];
  }
}

}  // namespace stepscope::runtime
