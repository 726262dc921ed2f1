#pragma once

#include "kernels/random.h"

namespace stepscope::runtime {

// In place. Applied to a gradient, it is its own backward pass.
template <typename T>
struct Dropout {
  T* values;
  int rows;
  int columns;
  DropoutSite site;
};

void compute(const Dropout<double>& op);
void launch(const Dropout<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
