#include "kernels/column_sum.h"
#include "kernels/tile.cuh"

namespace stepscope::runtime {
namespace {

constexpr int kSumRowsPerThread = 8;

template <int kWidth>
using SumTile = Tile<kWidth, kSumRowsPerThread>;

template <int kWidth>
__global__ void __launch_bounds__(SumTile<kWidth>::kThreads) column_sum(ColumnSum<Bf16> op) {
  const SumTile<kWidth> tile(op.rows, op.columns);
  Pack<Bf16, kWidth> packs[kSumRowsPerThread];
  tile.load_rows(op.input, packs);
  Floats<kWidth> sums{};
#pragma unroll
  for (const Pack<Bf16, kWidth>& pack : packs) sums = sums + widen(pack);
  tile.add_to_columns(sums, op.totals);
}

}  // namespace

void launch(const ColumnSum<Bf16>& op, Stream stream) {
  if (op.columns % 8 == 0) {
    SumTile<8>::launch(column_sum<8>, op.rows, op.columns, stream, op);
  } else {
    SumTile<1>::launch(column_sum<1>, op.rows, op.columns, stream, op);
  }
}

}  // namespace stepscope::runtime
