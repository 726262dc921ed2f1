#pragma once

#include "kernels/instructions.cuh"
#include "kernels/random.h"

// Moves kWidth neighbouring values with one memory instruction. Addresses are aligned to the pack.
// Kernels take kWidth = 1 for sizes that no wider pack divides.
namespace stepscope::runtime {

template <int kWidth>
struct Floats {
  __device__ float& operator[](int index) { return values[index]; }
  __device__ float operator[](int index) const { return values[index]; }

  float values[kWidth];
};

// 16-bit values as they lie in memory, two to a register.
template <typename T, int kWidth>
struct Pack {
  uint32_t words[(kWidth + 1) / 2];
};

template <int kWidth, typename T>
__device__ Pack<T, kWidth> load_pack(const T* source) {
  if constexpr (kWidth == 8) {
    const uint4 words = *reinterpret_cast<const uint4*>(source);
    return {{words.x, words.y, words.z, words.w}};
  } else if constexpr (kWidth == 4) {
    const uint2 words = *reinterpret_cast<const uint2*>(source);
    return {{words.x, words.y}};
  } else {
    static_assert(kWidth == 1);
    return {{source->bits}};
  }
}

template <typename T, int kWidth>
__device__ Floats<kWidth> widen(const Pack<T, kWidth>& pack) {
  Floats<kWidth> floats;
  for (int i = 0; i < kWidth; i += 2) {
    const float2 pair = widen_pair(pack.words[i / 2], T{});
    floats[i] = pair.x;
    if constexpr (kWidth > 1) floats[i + 1] = pair.y;
  }
  return floats;
}

template <int kWidth, typename T>
__device__ Floats<kWidth> load(const T* source) {
  return widen(load_pack<kWidth>(source));
}

template <int kWidth>
__device__ Floats<kWidth> load(const float* source) {
  Floats<kWidth> floats;
  if constexpr (kWidth == 1) {
    floats[0] = *source;
  } else {
    for (int i = 0; i < kWidth; i += 4) {
      const float4 four = *reinterpret_cast<const float4*>(source + i);
      floats[i] = four.x;
      floats[i + 1] = four.y;
      floats[i + 2] = four.z;
      floats[i + 3] = four.w;
    }
  }
  return floats;
}

// __stwb is an ordinary store that the compiler cannot split into narrower ones.
template <int kWidth, typename T>
__device__ void store(T* target, const Floats<kWidth>& floats) {
  if constexpr (kWidth == 1) {
    target->bits = static_cast<uint16_t>(narrow_pair(floats[0], 0, T{}));
  } else {
    uint32_t words[kWidth / 2];
    for (int i = 0; i < kWidth; i += 2) words[i / 2] = narrow_pair(floats[i], floats[i + 1], T{});
    if constexpr (kWidth == 8) {
      __stwb(reinterpret_cast<uint4*>(target), uint4{words[0], words[1], words[2], words[3]});
    } else {
      __stwb(reinterpret_cast<uint2*>(target), uint2{words[0], words[1]});
    }
  }
}

template <int kWidth>
__device__ void store(float* target, const Floats<kWidth>& floats) {
  if constexpr (kWidth == 1) {
    *target = floats[0];
  } else {
    static_assert(kWidth == 4);
    __stwb(reinterpret_cast<float4*>(target), float4{floats[0], floats[1], floats[2], floats[3]});
  }
}

template <int kWidth>
__device__ Floats<kWidth> filled(float value) {
  Floats<kWidth> floats;
  for (float& each : floats.values) each = value;
  return floats;
}

template <int kWidth>
__device__ Floats<kWidth> operator+(Floats<kWidth> left, const Floats<kWidth>& right) {
  for (int i = 0; i < kWidth; ++i) left[i] += right[i];
  return left;
}

template <int kWidth>
__device__ Floats<kWidth> operator*(Floats<kWidth> left, const Floats<kWidth>& right) {
  for (int i = 0; i < kWidth; ++i) left[i] *= right[i];
  return left;
}

template <int kWidth>
__device__ Floats<kWidth> operator-(const Floats<kWidth>& left, float right) {
  return left + filled<kWidth>(-right);
}

template <int kWidth>
__device__ Floats<kWidth> operator*(const Floats<kWidth>& left, float right) {
  return left * filled<kWidth>(right);
}

template <int kWidth>
__device__ float sum_of(const Floats<kWidth>& floats) {
  float sum = floats[0];
  for (int i = 1; i < kWidth; ++i) sum += floats[i];
  return sum;
}

template <int kWidth>
__device__ float max_of(const Floats<kWidth>& floats) {
  float largest = floats[0];
  for (int i = 1; i < kWidth; ++i) largest = fmaxf(largest, floats[i]);
  return largest;
}

template <int kWidth>
__device__ Floats<kWidth> exp_of(Floats<kWidth> floats) {
  for (float& each : floats.values) each = fast_exp2(each * kLog2E);
  return floats;
}

// The dropout factors of the pack that starts at element `first`.
template <int kWidth>
__device__ Floats<kWidth> dropout_factors(const DropoutMask& mask, size_t first) {
  Floats<kWidth> factors;
  for (int i = 0; i < kWidth; ++i) {
    const auto pair = static_cast<uint32_t>(first / 2) + i / 2;
    factors[i] = kWidth == 1 ? mask.factor(first) : mask.factor_in_pair(pair, i % 2 != 0);
  }
  return factors;
}

}  // namespace stepscope::runtime
