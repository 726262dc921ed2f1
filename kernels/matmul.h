#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

// A matrix, or a batch of them, within a larger array. Strides count elements.
template <typename T>
struct MatrixView {
  MatrixView transpose() const { return {data, row_stride, batch_stride, !transposed}; }

  T* data;
  int row_stride;  // Of the matrix as it is stored.
  int64_t batch_stride;
  bool transposed;
};

// output[m, n] = left[m, k] * right[k, n] + bias[n], for each of `batches`.
template <typename T>
struct Matmul {
  MatrixView<T> left;
  MatrixView<T> right;
  MatrixView<T> output;  // Never transposed.
  int m;
  int n;
  int k;
  int batches = 1;
  const T* bias = nullptr;
  bool accumulate = false;         // Adds to what `output` holds.
  Wide<T>* wide_output = nullptr;  // Stands in for output.data, to keep a weight's gradient wide.
};

// On the GPU, Cublas runs it.
void compute(const Matmul<double>& op);

}  // namespace stepscope::runtime
