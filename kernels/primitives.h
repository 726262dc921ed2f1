#pragma once

#include "kernels/random.h"

// One plain kernel for each primitive operation on floats, as a simple compiler would emit them:
// a thread to an element, and no vector loads. The unfused backend is built from these.
namespace stepscope::runtime::primitives {

// A dense matrix of fewer than 2^32 elements.
struct Matrix {
  STEPSCOPE_HOST_DEVICE size_t size() const { return size_t{rows} * columns; }

  float* data;
  uint32_t rows;
  uint32_t columns;
};

// Of an element x, the matching element y of the second operand, and the constants a and b.
enum class Function {
  kAffine,    // a * x + b
  kExp,       // exp(x)
  kLog,       // log(x)
  kErf,       // erf(x)
  kSqrt,      // sqrt(x)
  kRsqrt,     // 1 / sqrt(x)
  kAdd,       // x + y
  kSubtract,  // x - y
  kMultiply,  // x * y
  kDivide,    // x / y, or 0 where y is 0
  kBlend,     // a * x + b * y
};

struct Elementwise {
  Function function;
  Matrix output;
  const float* x;  // Shaped as the output, which it may be.
  // Optional. It is broadcast: a single column across the row, and each of its rows down an equal
  // share of the output's.
  Matrix y;
  float a;
  float b;
};

void launch(const Elementwise& op, Stream stream);

void widen(const Bf16* input, Matrix output, Stream stream);
void narrow(Matrix input, Bf16* output, Stream stream);
void copy(const Bf16* input, Bf16* output, size_t count, Stream stream);

void row_sums(Matrix input, float* output, Stream stream);
void row_maxima(Matrix input, float* output, Stream stream);
void add_column_sums(Matrix input, float* totals, Stream stream);

void gather_rows(const Bf16* table, const int32_t* ids, Matrix output, Stream stream);
void scatter_add_rows(Matrix input, const int32_t* ids, float* table, Stream stream);
void dropout_mask(const DropoutSite& site, Matrix output, Stream stream);
// A negative label gives a row of zeros.
void one_hot(const int32_t* labels, Matrix output, Stream stream);

}  // namespace stepscope::runtime::primitives
