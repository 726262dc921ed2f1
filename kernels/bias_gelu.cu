#include "kernels/bias_gelu.h"
#include "kernels/tile.cuh"

namespace stepscope::runtime {
namespace {

constexpr int kGeluRowsPerThread = 4;

template <int kWidth>
using GeluTile = Tile<kWidth, kGeluRowsPerThread>;

struct Normal {
  float cdf;
  float density;
};

// Abramowitz and Stegun 26.2.17, within 1e-7. With erff, arithmetic would be the limit rather than
// memory, and here the density comes for free.
__device__ Normal normal_at(float x) {
  const float density = fast_exp2(x * x * (-0.5F * kLog2E) - 1.3257480647F);  // log2 sqrt(2 pi)
  const float t = fast_reciprocal(1 + 0.2316419F * fabsf(x));
  const float series =
      0.319381530F +
      t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
  const float tail = density * t * series;
  return {x < 0 ? tail : 1 - tail, density};
}

template <int kWidth>
__global__ void __launch_bounds__(GeluTile<kWidth>::kThreads) bias_gelu(BiasGelu<Bf16> op) {
  const GeluTile<kWidth> tile(op.rows, op.columns);
  if (!tile.has_column()) return;
  Pack<Bf16, kWidth> inputs[kGeluRowsPerThread];
  tile.load_rows(op.input, inputs);
  const Floats<kWidth> bias = load<kWidth>(op.bias + tile.column);
#pragma unroll
  for (int turn = 0; turn < kGeluRowsPerThread; ++turn) {
    Floats<kWidth> values = widen(inputs[turn]) + bias;
    for (float& x : values.values) x *= normal_at(x).cdf;
    if (tile.has_row(turn)) store(op.output + tile.offset(turn), values);
  }
}

template <int kWidth>
__global__ void __launch_bounds__(GeluTile<kWidth>::kThreads, 4)
    bias_gelu_backward(BiasGeluBackward<Bf16> op) {
  const GeluTile<kWidth> tile(op.forward.rows, op.forward.columns);
  Pack<Bf16, kWidth> inputs[kGeluRowsPerThread];
  Pack<Bf16, kWidth> gradients[kGeluRowsPerThread];
  tile.load_rows(op.forward.input, inputs);
  tile.load_rows(op.gradient, gradients);
  const Floats<kWidth> bias = load<kWidth>(op.forward.bias + (tile.has_column() ? tile.column : 0));
  Floats<kWidth> sums{};
#pragma unroll
  for (int turn = 0; turn < kGeluRowsPerThread; ++turn) {
    const Floats<kWidth> x = widen(inputs[turn]) + bias;
    Floats<kWidth> gradient = widen(gradients[turn]);
    for (int i = 0; i < kWidth; ++i) {
      const Normal normal = normal_at(x[i]);
      gradient[i] *= normal.cdf + x[i] * normal.density;
    }
    sums = sums + gradient;
    if (tile.has_row(turn)) store(op.gradient + tile.offset(turn), gradient);
  }
  tile.add_to_columns(sums, op.bias_gradient);
}

}  // namespace

void launch(const BiasGelu<Bf16>& op, Stream stream) {
  if (op.columns % 8 == 0) {
    GeluTile<8>::launch(bias_gelu<8>, op.rows, op.columns, stream, op);
  } else {
    GeluTile<1>::launch(bias_gelu<1>, op.rows, op.columns, stream, op);
  }
}

void launch(const BiasGeluBackward<Bf16>& op, Stream stream) {
  const BiasGelu<Bf16>& forward = op.forward;
  if (forward.columns % 8 == 0) {
    GeluTile<8>::launch(bias_gelu_backward<8>, forward.rows, forward.columns, stream, op);
  } else {
    GeluTile<1>::launch(bias_gelu_backward<1>, forward.rows, forward.columns, stream, op);
  }
}

}  // namespace stepscope::runtime
