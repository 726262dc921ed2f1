#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/attention_softmax.h"

namespace stepscope::runtime {

void compute(const AttentionSoftmax<double>& op) {
  const DropoutMask mask(op.dropout);
  for (int row = 0; row < op.rows; ++row) {
    const size_t first = static_cast<size_t>(row) * op.keys;
    const float* bias = op.key_bias + static_cast<size_t>(row / op.rows_per_sequence) * op.keys;
    double* values = op.probabilities + first;
    double largest = std::numeric_limits<double>::lowest();
    for (int key = 0; key < op.keys; ++key) {
      values[key] = op.scores[first + key] * op.scale + bias[key];
      largest = std::max(largest, values[key]);
    }
    double sum = 0;
    for (int key = 0; key < op.keys; ++key) {
      values[key] = std::exp(values[key] - largest);
      sum += values[key];
    }
    for (int key = 0; key < op.keys; ++key) {
      const float factor = mask.factor(first + key);
      if (sum > 0) values[key] /= sum;
      op.output[first + key] = values[key] * factor;
      if (op.kept) op.kept[first + key] = factor > 0 ? 1 : 0;
    }
  }
}

void compute(const AttentionSoftmaxBackward<double>& op) {
  const AttentionSoftmax<double>& forward = op.forward;
  const DropoutMask mask(forward.dropout);
  for (int row = 0; row < forward.rows; ++row) {
    const size_t first = static_cast<size_t>(row) * forward.keys;
    double expected = 0;
    for (size_t i = first; i < first + forward.keys; ++i) {
      op.gradient[i] *= mask.factor(i);
      expected += op.gradient[i] * forward.probabilities[i];
    }
    for (size_t i = first; i < first + forward.keys; ++i)
      op.gradient[i] = (op.gradient[i] - expected) * forward.probabilities[i] * forward.scale;
  }
}

}  // namespace stepscope::runtime
