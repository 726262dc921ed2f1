#pragma once

#include "kernels/numbers.h"

// Single GPU instructions. Other compilers, such as the linter's, see only the declarations.
namespace stepscope::runtime {

// Between a word of two 16-bit values, the first in its low half, and floats. The last argument
// selects the format.
__device__ float2 widen_pair(uint32_t word, Bf16 /*format*/);
__device__ float2 widen_pair(uint32_t word, Half /*format*/);
__device__ uint32_t narrow_pair(float first, float second, Bf16 /*format*/);
__device__ uint32_t narrow_pair(float first, float second, Half /*format*/);

// Within two units in the last place; denormal results become zero.
__device__ float fast_exp2(float value);
__device__ float fast_reciprocal(float value);

__device__ void prefetch_to_l2(const void* address);

inline constexpr float kLog2E = 1.4426950408889634F;

#ifdef __CUDACC__
__device__ inline float2 widen_pair(uint32_t word, Bf16) {
  return {__uint_as_float(word << 16), __uint_as_float(word & 0xffff0000)};
}

__device__ inline float2 widen_pair(uint32_t word, Half) {
  float2 pair;
  asm("{.reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}"
      : "=f"(pair.x), "=f"(pair.y)
      : "r"(word));
  return pair;
}

__device__ inline uint32_t narrow_pair(float first, float second, Bf16) {
  uint32_t word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
  return word;
}

__device__ inline uint32_t narrow_pair(float first, float second, Half) {
  uint32_t word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
  return word;
}

__device__ inline float fast_exp2(float value) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

__device__ inline float fast_reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

__device__ inline void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
}
#endif

}  // namespace stepscope::runtime
