#pragma once

#include "kernels/random.h"

namespace stepscope::runtime {

// Gives a parameter its first values, uniform within `radius` of `centre`.
template <typename T>
struct Initialize {
  STEPSCOPE_HOST_DEVICE float value(size_t index) const {
    const auto bits = static_cast<int32_t>(random_bits(key, static_cast<uint32_t>(index)));
    return centre + radius * 0x1p-31F * static_cast<float>(bits);
  }

  Wide<T>* weights;
  T* working;
  size_t count;
  float centre;
  float radius;
  uint64_t key;
};

// Zeroes gradients that later operations add to.
template <typename T>
struct Clear {
  Wide<T>* values;
  size_t count;
};

void compute(const Initialize<double>& op);
void compute(const Clear<double>& op);
void launch(const Initialize<Bf16>& op, Stream stream);
void launch(const Clear<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
