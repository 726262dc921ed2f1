#include <algorithm>
#include <cmath>

#include "kernels/log_softmax.h"

namespace stepscope::runtime {
namespace {

double log_sum_exp(const double* values, int count) {
  const double largest = *std::max_element(values, values + count);
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += std::exp(values[i] - largest);
  return largest + std::log(sum);
}

}  // namespace

void compute(const LogSoftmax<double>& op) {
  for (int row = 0; row < op.rows; ++row) {
    const size_t first = static_cast<size_t>(row) * op.columns;
    const double normaliser = log_sum_exp(op.input + first, op.columns);
    for (size_t i = first; i < first + op.columns; ++i) {
      op.output[i] = op.input[i] - normaliser;
      if (op.wide_output) op.wide_output[i] = op.output[i];
    }
  }
}

void compute(const CrossEntropy<double>& op) {
  const double weight = op.state->loss_weight;
  for (int row = 0; row < op.rows; ++row) {
    double* values = op.logits + static_cast<size_t>(row) * op.row_stride;
    const int label = op.labels[row];
    if (label < 0) {
      op.losses[row] = 0;
      std::fill_n(values, op.columns, 0.0);
      continue;
    }
    const double normaliser = log_sum_exp(values, op.columns);
    op.losses[row] = (normaliser - values[label]) * weight;
    for (int i = 0; i < op.columns; ++i) values[i] = std::exp(values[i] - normaliser) * weight;
    values[label] -= weight;
  }
}

}  // namespace stepscope::runtime
