#include "kernels/embedding.h"
#include "kernels/launch.cuh"
#include "kernels/pack.cuh"

namespace stepscope::runtime {
namespace {

constexpr int kEmbeddingThreads = 128;
constexpr int kEmbeddingRowsPerThread = 8;

template <int kWidth>
__global__ void embedding(Embedding<Bf16> op) {
  const size_t row = blockIdx.x;
  const int column = (blockIdx.y * kEmbeddingThreads + threadIdx.x) * kWidth;
  if (column >= op.columns) return;
  Floats<kWidth> sum{};
#pragma unroll
  for (int table = 0; table < kEmbeddingTables; ++table) {
    const auto id = static_cast<size_t>(op.ids[table][row]);
    sum = sum + load<kWidth>(op.tables[table] + id * op.columns + column);
  }
  store(op.output + row * op.columns + column, sum);
}

// Neighbouring rows mostly share their position and type, so each run of one id takes one atomic.
__global__ void embedding_backward(EmbeddingBackward<Bf16> op) {
  const int columns = op.forward.columns;
  const int column = blockIdx.y * kEmbeddingThreads + threadIdx.x;
  if (column >= columns) return;
  const int first = blockIdx.x * kEmbeddingRowsPerThread;
  const int end = min(first + kEmbeddingRowsPerThread, op.forward.rows);
  float sums[kEmbeddingTables] = {};
#pragma unroll 1
  for (int row = first; row < end; ++row) {
    const float gradient = load<1>(op.gradient + static_cast<size_t>(row) * columns + column)[0];
#pragma unroll
    for (int table = 0; table < kEmbeddingTables; ++table) {
      const int32_t* ids = op.forward.ids[table];
      sums[table] += gradient;
      if (row + 1 < end && ids[row + 1] == ids[row]) continue;
      atomicAdd(op.table_gradients[table] + static_cast<size_t>(ids[row]) * columns + column,
                sums[table]);
      sums[table] = 0;
    }
  }
}

}  // namespace

void launch(const Embedding<Bf16>& op, Stream stream) {
  const int width = op.columns % 8 == 0 ? 8 : 1;
  const dim3 grid(op.rows, divide_up(op.columns / width, kEmbeddingThreads));
  launch_kernel(width == 8 ? embedding<8> : embedding<1>, grid, kEmbeddingThreads, stream, op);
}

void launch(const EmbeddingBackward<Bf16>& op, Stream stream) {
  const dim3 grid(divide_up(op.forward.rows, kEmbeddingRowsPerThread),
                  divide_up(op.forward.columns, kEmbeddingThreads));
  launch_kernel(embedding_backward, grid, kEmbeddingThreads, stream, op);
}

}  // namespace stepscope::runtime
