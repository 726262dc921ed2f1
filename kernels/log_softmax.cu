#include "kernels/long_row.cuh"

namespace stepscope::runtime {
namespace {

// With a wide output, packs of four keep its stores coalesced.
template <bool kWideOutput>
__global__ void __launch_bounds__(kLongRowThreads, 2) log_softmax(LogSoftmax<Half> op) {
  constexpr int kWidth = kWideOutput ? 4 : 8;
  const size_t first = size_t{blockIdx.x} * op.columns;
  const RowSplit<kWidth> split(first, op.columns);
  LongRow<Half, kWidth> row(op.input + first, split);
  const float largest = row.largest();
  const float log_sum = logf(row.sum_of_exponentials(largest));

  const auto write = [&](int column, const auto& values) {
    const auto result = values - largest - log_sum;
    store(op.output + first + column, result);
    if constexpr (kWideOutput) store(op.wide_output + first + column, result);
  };
#pragma unroll
  for (int pack = 0; pack < RowSplit<kWidth>::kPacks; ++pack) {
    if (split.has(pack)) write(split.column(pack), row.values(pack));
  }
  if (split.has_loose) write(split.loose_column, row.loose());
}

}  // namespace

void launch(const LogSoftmax<Half>& op, Stream stream) {
  require_columns_within(op.columns, kLogSoftmaxMaxColumns, "log-softmax");
  launch_kernel(op.wide_output ? log_softmax<true> : log_softmax<false>, op.rows, kLongRowThreads,
                stream, op);
}

}  // namespace stepscope::runtime
