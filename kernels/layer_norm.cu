#include "kernels/layer_norm.h"
#include "kernels/reduce.cuh"

namespace stepscope::runtime {
namespace {

// In both directions a thread holds one pack of a row.
template <int kWidth>
constexpr int kNormRowThreads = kLayerNormMaxColumns / kWidth;
template <int kWidth>
constexpr int kNormBackwardThreads = kWidth == 1 ? kLayerNormMaxColumns : 256;
template <int kWidth>
constexpr int kNormBackwardBlocksPerSm = kWidth == 1 ? 1 : 3;

template <int kWidth>
__global__ void __launch_bounds__(kNormRowThreads<kWidth>) layer_norm(LayerNorm<Bf16> op) {
  __shared__ ReductionScratch<1> scratch[2];
  const int column = threadIdx.x * kWidth;
  const bool active = column < op.columns;
  const size_t offset = size_t{blockIdx.x} * op.columns + column;

  Floats<kWidth> x{};
  if (active) {
    const Pack<Bf16, kWidth> values = load_pack<kWidth>(op.values + offset);
    if (op.residual) {
      const Pack<Bf16, kWidth> residual = load_pack<kWidth>(op.residual + offset);
      const Floats<kWidth> bias = load<kWidth>(op.bias + column);
      const Floats<kWidth> factors = dropout_factors<kWidth>(DropoutMask(op.dropout), offset);
      x = widen(residual) + (widen(values) + bias) * factors;
      store(op.values + offset, x);
    } else {
      x = widen(values);
    }
  }
  // Two passes, because the mean of squares loses the variance of a row that lies far from zero.
  const float share = fast_reciprocal(static_cast<float>(op.columns));
  const float mean = reduce_row<Sum>(sum_of(x), scratch[0]) * share;
  x = x - mean;
  const float variance = reduce_row<Sum>(active ? sum_of(x * x) : 0, scratch[1]) * share;
  const float inverse_deviation = rsqrtf(variance + kLayerNormEpsilon);
  if (!active) return;
  store(op.output + offset,
        x * inverse_deviation * load<kWidth>(op.gain + column) + load<kWidth>(op.shift + column));
  if (threadIdx.x == 0) {
    op.means[blockIdx.x] = mean;
    op.inverse_deviations[blockIdx.x] = inverse_deviation;
  }
}

// Blocks stay resident and walk down the rows, so that the parameters' gradients add up in
// registers. Those leave no room to load rows ahead, so later rows are prefetched to L2 instead.
template <int kWidth>
__global__ void __launch_bounds__(kNormBackwardThreads<kWidth>, kNormBackwardBlocksPerSm<kWidth>)
    layer_norm_backward(LayerNormBackward<Bf16> op) {
  __shared__ ReductionScratch<2> scratch[2];
  const LayerNorm<Bf16>& forward = op.forward;
  const int column = threadIdx.x * kWidth;
  const bool has_column = column < forward.columns;
  const int rows_per_turn = gridDim.x * blockDim.y;
  const float share = fast_reciprocal(static_cast<float>(forward.columns));
  const Floats<kWidth> gain = load<kWidth>(forward.gain + (has_column ? column : 0));
  Floats<kWidth> gain_sums{};
  Floats<kWidth> shift_sums{};
  Floats<kWidth> bias_sums{};

  int parity = 0;
  for (int first = blockIdx.x * blockDim.y; first < forward.rows; first += rows_per_turn) {
    const int row = first + threadIdx.y;
    const bool active = has_column && row < forward.rows;
    const size_t offset = static_cast<size_t>(row) * forward.columns + column;
    Floats<kWidth> normalised{};
    Floats<kWidth> gradient{};
    float inverse_deviation = 0;
    if (active) {
      const Pack<Bf16, kWidth> values = load_pack<kWidth>(forward.values + offset);
      const Pack<Bf16, kWidth> incoming = load_pack<kWidth>(op.gradient + offset);
      const float mean = forward.means[row];
      inverse_deviation = forward.inverse_deviations[row];
      if (row + rows_per_turn < forward.rows) {
        const size_t next = offset + static_cast<size_t>(rows_per_turn) * forward.columns;
        prefetch_to_l2(forward.values + next);
        prefetch_to_l2(op.gradient + next);
        prefetch_to_l2(forward.means + row + rows_per_turn);
        prefetch_to_l2(forward.inverse_deviations + row + rows_per_turn);
      }
      normalised = (widen(values) - mean) * inverse_deviation;
      gradient = widen(incoming);
    }
    gain_sums = gain_sums + gradient * normalised;
    shift_sums = shift_sums + gradient;
    gradient = gradient * gain;
    const Floats<2> partial{{sum_of(gradient), sum_of(gradient * normalised)}};
    const Floats<2> moments = reduce_row<Sum>(partial, scratch[parity]) * share;
    parity ^= 1;
    if (!active) continue;
    gradient = (gradient + normalised * -moments[1] - moments[0]) * inverse_deviation;
    store(op.gradient + offset, gradient);
    if (!forward.residual) continue;
    gradient = gradient * dropout_factors<kWidth>(DropoutMask(forward.dropout), offset);
    store(op.branch_gradient + offset, gradient);
    bias_sums = bias_sums + gradient;
  }

  constexpr int kThreads = kNormBackwardThreads<kWidth>;
  add_column_sums<kThreads>(gain_sums, op.gain_gradient, forward.columns);
  add_column_sums<kThreads>(shift_sums, op.shift_gradient, forward.columns);
  if (forward.residual) add_column_sums<kThreads>(bias_sums, op.bias_gradient, forward.columns);
}

unsigned norm_row_threads(int columns, int width) {
  require_columns_within(columns, kLayerNormMaxColumns, "layer norm");
  return divide_up(columns, width * kWarpLanes) * kWarpLanes;
}

template <int kWidth>
void launch_norm_backward(const LayerNormBackward<Bf16>& op, Stream stream) {
  const unsigned row_threads = norm_row_threads(op.forward.columns, kWidth);
  const dim3 block(row_threads, kNormBackwardThreads<kWidth> / row_threads);
  // Every block ends in atomics on the same columns, so each should have several turns of work.
  constexpr int kLeastTurns = 2;
  const unsigned wanted = divide_up(op.forward.rows, block.y * kLeastTurns);
  const unsigned resident = multiprocessor_count() * kNormBackwardBlocksPerSm<kWidth>;
  launch_kernel(layer_norm_backward<kWidth>, min(wanted, resident), block, stream, op);
}

}  // namespace

void launch(const LayerNorm<Bf16>& op, Stream stream) {
  const int width = op.columns % 8 == 0 ? 8 : 1;
  launch_kernel(width == 8 ? layer_norm<8> : layer_norm<1>, op.rows,
                norm_row_threads(op.columns, width), stream, op);
}

void launch(const LayerNormBackward<Bf16>& op, Stream stream) {
  if (op.forward.columns % 8 == 0) {
    launch_norm_backward<8>(op, stream);
  } else {
    launch_norm_backward<1>(op, stream);
  }
}

}  // namespace stepscope::runtime
