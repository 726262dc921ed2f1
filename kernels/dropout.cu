#include "kernels/dropout.h"
#include "kernels/launch.cuh"
#include "kernels/pack.cuh"

namespace stepscope::runtime {
namespace {

template <int kWidth>
__global__ void dropout(Bf16* values, size_t count, DropoutSite site) {
  const size_t first = flat_thread() * kWidth;
  if (first >= count) return;
  store(values + first,
        load<kWidth>(values + first) * dropout_factors<kWidth>(DropoutMask(site), first));
}

}  // namespace

void launch(const Dropout<Bf16>& op, Stream stream) {
  const size_t count = static_cast<size_t>(op.rows) * op.columns;
  const int width = count % 8 == 0 ? 8 : 1;
  launch_flat(width == 8 ? dropout<8> : dropout<1>, count / width, stream, op.values, count,
              op.site);
}

}  // namespace stepscope::runtime
