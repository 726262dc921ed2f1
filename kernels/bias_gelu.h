#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

// output = GELU(input + bias), with the error function rather than its tanh approximation.
template <typename T>
struct BiasGelu {
  const T* input;
  const Wide<T>* bias;
  T* output;
  int rows;
  int columns;
};

template <typename T>
struct BiasGeluBackward {
  BiasGelu<T> forward;
  T* gradient;             // Of the output on entry, of the input on return.
  Wide<T>* bias_gradient;  // Added to.
};

void compute(const BiasGelu<double>& op);
void compute(const BiasGeluBackward<double>& op);
void launch(const BiasGelu<Bf16>& op, Stream stream);
void launch(const BiasGeluBackward<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
