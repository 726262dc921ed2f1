#pragma once

#include "kernels/long_row.cuh"

namespace stepscope::runtime {

inline constexpr int kLossWidth = 8;

// One block's row of a CrossEntropy. `Softmax` is built from the row by the whole block, and has
// `largest`, `sum`, and `exponentials(pack)` and `loose_exponential()` of the shifted values.
template <typename Softmax>
__device__ void cross_entropy_row(const CrossEntropy<Bf16>& op) {
  using Split = RowSplit<kLossWidth>;
  const size_t first = size_t{blockIdx.x} * op.row_stride;
  const Split split(first, op.columns);
  Bf16* row = op.logits + first;
  const int label = op.labels[blockIdx.x];
  if (label < 0) {
#pragma unroll
    for (int pack = 0; pack < Split::kPacks; ++pack) {
      if (split.has(pack)) store(row + split.column(pack), Floats<kLossWidth>{});
    }
    if (split.has_loose) store(row + split.loose_column, Floats<1>{});
    if (threadIdx.x == 0) op.losses[blockIdx.x] = 0;
    return;
  }

  const float weight = op.state->loss_weight;
  const Pack<Bf16, 1> at_label = load_pack<1>(row + label);
  const Softmax softmax(row, split);
  const float scale = weight * fast_reciprocal(softmax.sum);
#pragma unroll
  for (int pack = 0; pack < Split::kPacks; ++pack) {
    if (split.has(pack)) store(row + split.column(pack), softmax.exponentials(pack) * scale);
  }
  if (split.has_loose) store(row + split.loose_column, softmax.loose_exponential() * scale);

  // Writing the label's gradient over the first one spares a comparison for each element.
  __syncthreads();
  if (threadIdx.x == 0) {
    const Floats<1> shifted = widen(at_label) - softmax.largest;
    store(row + label, exp_of(shifted) * scale - weight);
    op.losses[blockIdx.x] = (logf(softmax.sum) - shifted[0]) * weight;
  }
}

inline void launch_cross_entropy(void (*kernel)(CrossEntropy<Bf16>), const CrossEntropy<Bf16>& op,
                                 Stream stream) {
  require_columns_within(op.columns, kLogSoftmaxMaxColumns, "cross-entropy");
  launch_kernel(kernel, op.rows, kLongRowThreads, stream, op);
}

}  // namespace stepscope::runtime
