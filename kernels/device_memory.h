#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "kernels/cuda_check.h"

namespace stepscope::runtime {

template <auto kDestroy>
struct Destroyer {
  template <typename Object>
  void operator()(Object* object) const {
    kDestroy(object);
  }
};

// Owns a handle of a C library, such as Owned<cudaStream_t, cudaStreamDestroy>.
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using DeviceMemory = Owned<void*, cudaFree>;

inline DeviceMemory allocate_on_device(size_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes), "allocate GPU memory");
  return DeviceMemory(memory);
}

}  // namespace stepscope::runtime
