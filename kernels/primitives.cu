#include "kernels/primitives.h"
#include "kernels/reduce.cuh"

namespace stepscope::runtime::primitives {
namespace {

struct Operands {
  float x;
  float y;
  float a;
  float b;
};

// Types rather than values of the enum, so that each kernel's name says what it does.
struct Affine {
  __device__ static float of(Operands in) { return in.a * in.x + in.b; }
};
struct Exp {
  __device__ static float of(Operands in) { return expf(in.x); }
};
struct Log {
  __device__ static float of(Operands in) { return logf(in.x); }
};
struct Erf {
  __device__ static float of(Operands in) { return erff(in.x); }
};
struct Sqrt {
  __device__ static float of(Operands in) { return sqrtf(in.x); }
};
struct Rsqrt {
  __device__ static float of(Operands in) { return rsqrtf(in.x); }
};
struct Add {
  __device__ static float of(Operands in) { return in.x + in.y; }
};
struct Subtract {
  __device__ static float of(Operands in) { return in.x - in.y; }
};
struct Multiply {
  __device__ static float of(Operands in) { return in.x * in.y; }
};
struct Divide {
  __device__ static float of(Operands in) { return in.y == 0 ? 0 : in.x / in.y; }
};
struct Blend {
  __device__ static float of(Operands in) { return in.a * in.x + in.b * in.y; }
};

// The element of a matrix that this thread handles.
struct Element {
  __device__ explicit Element(const Matrix& matrix)
      : exists(flat_thread() < matrix.size()),
        index(static_cast<uint32_t>(flat_thread())),
        row(index / matrix.columns),
        column(index % matrix.columns) {}

  bool exists;
  uint32_t index;
  uint32_t row;
  uint32_t column;
};

template <typename Formula>
__global__ void elementwise(Elementwise op, uint32_t rows_per_y_row) {
  const Element at(op.output);
  if (!at.exists) return;
  float y = 0;
  if (op.y.data)
    y = op.y.data[at.row / rows_per_y_row * op.y.columns + (op.y.columns == 1 ? 0 : at.column)];
  op.output.data[at.index] = Formula::of({op.x[at.index], y, op.a, op.b});
}

__global__ void cast_to_float(const Bf16* input, Matrix output) {
  const Element at(output);
  if (at.exists) store(output.data + at.index, load<1>(input + at.index));
}

__global__ void cast_to_bf16(Matrix input, Bf16* output) {
  const Element at(input);
  if (at.exists) store(output + at.index, load<1>(input.data + at.index));
}

__global__ void copy_contiguous(const Bf16* input, Bf16* output, size_t count) {
  const size_t index = flat_thread();
  if (index < count) output[index] = input[index];
}

// A warp to a row.
template <typename Reduction>
__global__ void reduce_rows(Matrix input, float* output) {
  const size_t row = flat_thread() / kWarpLanes;
  if (row >= input.rows) return;
  const unsigned lane = threadIdx.x % kWarpLanes;
  float value = Reduction::kIdentity;
  for (unsigned column = lane; column < input.columns; column += kWarpLanes)
    value = Reduction::combine(value, input.data[row * input.columns + column]);
  value = reduce_lanes<Reduction>(value);
  if (lane == 0) output[row] = value;
}

constexpr int kColumnWarps = 32;

__global__ void __launch_bounds__(kColumnWarps* kWarpLanes)
    reduce_columns(Matrix input, float* totals) {
  const unsigned first = blockIdx.x * kWarpLanes;
  const unsigned column = first + threadIdx.x;
  Floats<1> sum{};
  if (column < input.columns) {
    for (size_t row = threadIdx.y; row < input.rows; row += kColumnWarps)
      sum[0] += input.data[row * input.columns + column];
  }
  runtime::add_column_sums<kColumnWarps * kWarpLanes>(sum, totals + first, input.columns - first);
}

__global__ void gather(const Bf16* table, const int32_t* ids, Matrix output) {
  const Element at(output);
  if (!at.exists) return;
  const Bf16* row = table + static_cast<size_t>(ids[at.row]) * output.columns;
  store(output.data + at.index, load<1>(row + at.column));
}

__global__ void scatter_add(Matrix input, const int32_t* ids, float* table) {
  const Element at(input);
  if (!at.exists) return;
  float* row = table + static_cast<size_t>(ids[at.row]) * input.columns;
  atomicAdd(row + at.column, input.data[at.index]);
}

__global__ void draw_dropout_mask(DropoutSite site, Matrix output) {
  const Element at(output);
  if (at.exists) output.data[at.index] = DropoutMask(site).factor(at.index);
}

__global__ void fill_one_hot(const int32_t* labels, Matrix output) {
  const Element at(output);
  if (at.exists) output.data[at.index] = labels[at.row] == static_cast<int32_t>(at.column) ? 1 : 0;
}

}  // namespace

void launch(const Elementwise& op, Stream stream) {
  // In the order of Function.
  void (*const kernels[])(Elementwise, uint32_t) = {
      elementwise<Affine>,   elementwise<Exp>,    elementwise<Log>,  elementwise<Erf>,
      elementwise<Sqrt>,     elementwise<Rsqrt>,  elementwise<Add>,  elementwise<Subtract>,
      elementwise<Multiply>, elementwise<Divide>, elementwise<Blend>};
  const uint32_t rows_per_y_row = op.y.data ? op.output.rows / op.y.rows : 1;
  launch_flat(kernels[static_cast<int>(op.function)], op.output.size(), stream, op, rows_per_y_row);
}

void widen(const Bf16* input, Matrix output, Stream stream) {
  launch_flat(cast_to_float, output.size(), stream, input, output);
}

void narrow(Matrix input, Bf16* output, Stream stream) {
  launch_flat(cast_to_bf16, input.size(), stream, input, output);
}

void copy(const Bf16* input, Bf16* output, size_t count, Stream stream) {
  launch_flat(copy_contiguous, count, stream, input, output, count);
}

void row_sums(Matrix input, float* output, Stream stream) {
  launch_flat(reduce_rows<Sum>, size_t{input.rows} * kWarpLanes, stream, input, output);
}

void row_maxima(Matrix input, float* output, Stream stream) {
  launch_flat(reduce_rows<Max>, size_t{input.rows} * kWarpLanes, stream, input, output);
}

void add_column_sums(Matrix input, float* totals, Stream stream) {
  launch_kernel(reduce_columns, divide_up(input.columns, kWarpLanes),
                dim3(kWarpLanes, kColumnWarps), stream, input, totals);
}

void gather_rows(const Bf16* table, const int32_t* ids, Matrix output, Stream stream) {
  launch_flat(gather, output.size(), stream, table, ids, output);
}

void scatter_add_rows(Matrix input, const int32_t* ids, float* table, Stream stream) {
  launch_flat(scatter_add, input.size(), stream, input, ids, table);
}

void dropout_mask(const DropoutSite& site, Matrix output, Stream stream) {
  launch_flat(draw_dropout_mask, output.size(), stream, site, output);
}

void one_hot(const int32_t* labels, Matrix output, Stream stream) {
  launch_flat(fill_one_hot, output.size(), stream, labels, output);
}

}  // namespace stepscope::runtime::primitives
