#pragma once

#include "kernels/reduce.cuh"

namespace stepscope::runtime {

// A block's part of a matrix, for kernels in which a thread keeps to its own columns: a warp spans
// one pack per lane, and the block's warps take turns at the rows.
template <int kWidth, int kRowsPerThread>
struct Tile {
  static constexpr int kWarps = 8;
  static constexpr int kThreads = kWarps * kWarpLanes;
  static constexpr int kColumns = kWarpLanes * kWidth;
  static constexpr int kRows = kWarps * kRowsPerThread;

  template <typename Operation>
  static void launch(void (*kernel)(Operation), int matrix_rows, int matrix_columns, Stream stream,
                     const Operation& operation) {
    const dim3 grid(divide_up(matrix_columns, kColumns), divide_up(matrix_rows, kRows));
    launch_kernel(kernel, grid, dim3(kWarpLanes, kWarps), stream, operation);
  }

  __device__ Tile(int matrix_rows, int matrix_columns)
      : rows(matrix_rows),
        columns(matrix_columns),
        column(blockIdx.x * kColumns + threadIdx.x * kWidth),
        first_row(blockIdx.y * kRows + threadIdx.y) {}

  __device__ bool has_column() const { return column < columns; }
  __device__ bool has_row(int turn) const {
    return has_column() && first_row + turn * kWarps < rows;
  }
  __device__ size_t offset(int turn) const {
    return static_cast<size_t>(first_row + turn * kWarps) * columns + column;
  }

  // Starts all of this thread's loads before any is needed. Rows beyond the matrix are zero.
  __device__ void load_rows(const Bf16* matrix, Pack<Bf16, kWidth> (&packs)[kRowsPerThread]) const {
#pragma unroll
    for (int turn = 0; turn < kRowsPerThread; ++turn)
      packs[turn] = has_row(turn) ? load_pack<kWidth>(matrix + offset(turn)) : Pack<Bf16, kWidth>{};
  }

  __device__ void add_to_columns(const Floats<kWidth>& sums, float* totals) const {
    const int first_column = blockIdx.x * kColumns;
    add_column_sums<kThreads>(sums, totals + first_column, columns - first_column);
  }

  int rows;
  int columns;
  int column;
  int first_row;
};

}  // namespace stepscope::runtime
