#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

// The gradient of a bias.
template <typename T>
struct ColumnSum {
  const T* input;
  Wide<T>* totals;  // Added to.
  int rows;
  int columns;
};

void compute(const ColumnSum<double>& op);
void launch(const ColumnSum<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
