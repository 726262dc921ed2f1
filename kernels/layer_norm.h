#pragma once

#include "kernels/random.h"

namespace stepscope::runtime {

inline constexpr int kLayerNormMaxColumns = 1024;
inline constexpr float kLayerNormEpsilon = 1e-12F;

// output = normalised(values) * gain + shift, row by row. With a residual, `values` first becomes
// residual + dropout(values + bias); without one, `bias` and `dropout` are not used.
template <typename T>
struct LayerNorm {
  T* values;
  const Wide<T>* gain;
  const Wide<T>* shift;
  T* output;
  Wide<T>* means;               // One a row, kept for the backward pass.
  Wide<T>* inverse_deviations;  // Likewise.
  int rows;
  int columns;
  const T* residual;
  const Wide<T>* bias;
  DropoutSite dropout;
};

// The parameters' gradients are added to. The last two fields are used only with a residual.
template <typename T>
struct LayerNormBackward {
  LayerNorm<T> forward;
  T* gradient;  // Of the output on entry; on return, of what was normalised, and so of the
                // residual.
  Wide<T>* gain_gradient;
  Wide<T>* shift_gradient;
  Wide<T>* bias_gradient;
  T* branch_gradient;  // Of `values` as they were before bias and dropout.
};

void compute(const LayerNorm<double>& op);
void compute(const LayerNormBackward<double>& op);
void launch(const LayerNorm<Bf16>& op, Stream stream);
void launch(const LayerNormBackward<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
