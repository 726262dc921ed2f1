#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

inline constexpr int kLogSoftmaxMaxColumns = 32768;

// Over each row. Rows may have any length up to the limit, and so start at any alignment.
template <typename T>
struct LogSoftmax {
  const T* input;
  T* output;
  Wide<T>* wide_output;  // Optional: the same values, not rounded to 16 bits.
  int rows;
  int columns;
};

// The log-softmax of each labelled row at its label, and the gradient of the weighted loss.
template <typename T>
struct CrossEntropy {
  T* logits;               // Replaced by their gradient. Padding after `columns` is left alone.
  const int32_t* labels;   // A row with a negative label has no loss and no gradient.
  const StepState* state;  // For loss_weight.
  Wide<T>* losses;         // One a row, weighted, so that their sum is the mean loss.
  int rows;
  int columns;
  int row_stride;
};

void compute(const LogSoftmax<double>& op);
void compute(const CrossEntropy<double>& op);
void launch(const LogSoftmax<Half>& op, Stream stream);
void launch(const CrossEntropy<Bf16>& op, Stream stream);

// The same result from a kernel of the same name and shape that needs many more registers.
void launch_register_heavy(const CrossEntropy<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
