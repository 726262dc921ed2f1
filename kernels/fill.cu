#include "kernels/fill.h"
#include "kernels/launch.cuh"
#include "kernels/pack.cuh"

namespace stepscope::runtime {
namespace {

__global__ void initialize_weights(Initialize<Bf16> op) {
  const size_t index = flat_thread();
  if (index >= op.count) return;
  const Floats<1> value{{op.value(index)}};
  store(op.weights + index, value);
  store(op.working + index, value);
}

}  // namespace

void launch(const Initialize<Bf16>& op, Stream stream) {
  launch_flat(initialize_weights, op.count, stream, op);
}

void launch(const Clear<Bf16>& op, Stream stream) {
  check_cuda(cudaMemsetAsync(op.values, 0, op.count * sizeof(float), stream), "clear GPU memory");
}

}  // namespace stepscope::runtime
