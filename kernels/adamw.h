#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

inline constexpr float kAdamBeta1 = 0.9F;
inline constexpr float kAdamBeta2 = 0.999F;
inline constexpr float kAdamEpsilon = 1e-6F;

// Updates the master weights and both moments, and rounds the new weights into `working`.
template <typename T>
struct AdamW {
  Wide<T>* weights;
  const Wide<T>* gradients;
  Wide<T>* means;
  Wide<T>* squares;
  T* working;
  size_t count;
  float weight_decay;
  const StepState* state;
};

void compute(const AdamW<double>& op);
void launch(const AdamW<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
