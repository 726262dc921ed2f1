#include <cmath>
#include <numbers>

#include "kernels/bias_gelu.h"

namespace stepscope::runtime {
namespace {

double normal_cdf(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2;
}

double normal_density(double x) {
  return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

void compute(const BiasGelu<double>& op) {
  for (size_t i = 0; i < static_cast<size_t>(op.rows) * op.columns; ++i) {
    const double x = op.input[i] + op.bias[i % op.columns];
    op.output[i] = x * normal_cdf(x);
  }
}

void compute(const BiasGeluBackward<double>& op) {
  const BiasGelu<double>& forward = op.forward;
  for (size_t i = 0; i < static_cast<size_t>(forward.rows) * forward.columns; ++i) {
    const double x = forward.input[i] + forward.bias[i % forward.columns];
    op.gradient[i] *= normal_cdf(x) + x * normal_density(x);
    op.bias_gradient[i % forward.columns] += op.gradient[i];
  }
}

}  // namespace stepscope::runtime
