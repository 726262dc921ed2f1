#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda_check.h"
#include "kernels/numbers.h"

namespace stepscope::runtime {

inline constexpr int kWarpLanes = 32;
inline constexpr int kFlatBlockThreads = 256;

inline unsigned divide_up(size_t count, size_t divisor) {
  return static_cast<unsigned>((count + divisor - 1) / divisor);
}

template <typename... Parameters, typename... Arguments>
void launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, Stream stream,
                   const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = block;
  config.stream = stream;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

// At least `threads` threads in one dimension. The kernel finds its own with flat_thread().
template <typename Kernel, typename... Arguments>
void launch_flat(Kernel kernel, size_t threads, Stream stream, const Arguments&... arguments) {
  launch_kernel(kernel, divide_up(threads, kFlatBlockThreads), kFlatBlockThreads, stream,
                arguments...);
}

__device__ inline size_t flat_thread() {
  return size_t{blockIdx.x} * kFlatBlockThreads + threadIdx.x;
}

}  // namespace stepscope::runtime
