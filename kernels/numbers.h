#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define STEPSCOPE_HOST_DEVICE __host__ __device__
#else
#define STEPSCOPE_HOST_DEVICE
#endif

struct CUstream_st;

// Each operation is a plain struct of pointers and sizes, templated on how activations are stored.
// `compute` is its reference, in double precision on the host. `launch` queues its kernel, and
// takes device pointers that are aligned to 16 bytes. Matrices are row-major.
namespace stepscope::runtime {

using Stream = CUstream_st*;

// Storage only: all arithmetic is in float. They need no CUDA header, so the model builds anywhere.
struct Bf16 {
  uint16_t bits;
};
struct Half {
  uint16_t bits;
};

template <typename T>
struct WideOf {
  using Type = float;
};
template <>
struct WideOf<double> {
  using Type = double;
};

// The type of master weights, their gradients and row statistics beside activations of type T.
template <typename T>
using Wide = typename WideOf<T>::Type;

// What changes from step to step. Kernels read it from memory rather than from their arguments,
// which a CUDA graph would freeze.
struct StepState {
  uint64_t random_key = 0;  // From the seed and the step's number.
  float loss_weight = 1;    // One over the number of labelled tokens.
  float learning_rate = 0;
  float mean_correction = 1;    // Adam's 1 / (1 - beta1^step).
  float square_correction = 1;  // Adam's 1 / (1 - beta2^step).
};

}  // namespace stepscope::runtime
