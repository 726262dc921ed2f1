#pragma once

#include "kernels/launch.cuh"
#include "kernels/pack.cuh"

namespace stepscope::runtime {

// Where a row's maximum starts. It is finite, so a row of minus infinity gives no NaN.
inline constexpr float kLowestFloat = -3.4028234e38F;

struct Sum {
  static constexpr float kIdentity = 0;
  __device__ static float combine(float left, float right) { return left + right; }
};

struct Max {
  static constexpr float kIdentity = kLowestFloat;
  __device__ static float combine(float left, float right) { return fmaxf(left, right); }
};

// Over each group of kLanes neighbouring lanes. The whole warp calls it, and all get the result.
template <typename Reduction, int kLanes = kWarpLanes>
__device__ float reduce_lanes(float value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    value = Reduction::combine(value, __shfl_xor_sync(0xffffffff, value, distance));
  return value;
}

// Shared memory for one reduction. It can be used again after the block's next barrier.
template <int kCount>
struct alignas(8) ReductionScratch {
  Floats<kCount> of_warp[kWarpLanes];
};

// Reduces kCount values at once over threadIdx.x, apart for each threadIdx.y. The whole block calls
// it, and blockDim.x is a multiple of the warp.
template <typename Reduction, int kCount>
__device__ Floats<kCount> reduce_row(Floats<kCount> values, ReductionScratch<kCount>& scratch) {
  const unsigned warps = blockDim.x / kWarpLanes;
  Floats<kCount>* of_row = scratch.of_warp + threadIdx.y * warps;
  for (float& value : values.values) value = reduce_lanes<Reduction>(value);
  if (threadIdx.x % kWarpLanes == 0) of_row[threadIdx.x / kWarpLanes] = values;
  __syncthreads();
  values = of_row[0];
#pragma unroll 3
  for (unsigned warp = 1; warp < warps; ++warp) {
    for (int i = 0; i < kCount; ++i) values[i] = Reduction::combine(values[i], of_row[warp][i]);
  }
  return values;
}

template <typename Reduction>
__device__ float reduce_row(float value, ReductionScratch<1>& scratch) {
  return reduce_row<Reduction>(Floats<1>{{value}}, scratch)[0];
}

// Each thread holds the sums of kWidth columns, starting at threadIdx.x * kWidth. Adds them up over
// threadIdx.y, and adds the first `columns` to `totals` with coalesced atomics. The whole block, of
// at most kThreads, calls it.
template <int kThreads, int kWidth>
__device__ void add_column_sums(const Floats<kWidth>& sums, float* totals, int columns) {
  __shared__ float staged[kThreads * kWidth];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  const unsigned block_columns = blockDim.x * kWidth;
  __syncthreads();
  for (int i = 0; i < kWidth; ++i) staged[thread * kWidth + i] = sums[i];
  __syncthreads();
  const unsigned end = min(block_columns, static_cast<unsigned>(columns));
#pragma unroll 1
  for (unsigned column = thread; column < end; column += blockDim.x * blockDim.y) {
    float total = 0;
    for (unsigned row = 0; row < blockDim.y; ++row) total += staged[row * block_columns + column];
    atomicAdd(totals + column, total);
  }
}

}  // namespace stepscope::runtime
