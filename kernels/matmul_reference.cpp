#include "kernels/matmul.h"

namespace stepscope::runtime {
namespace {

struct Strided {
  Strided(const MatrixView<double>& view, int batch)
      : data(view.data + batch * view.batch_stride),
        row_step(view.transposed ? 1 : view.row_stride),
        column_step(view.transposed ? view.row_stride : 1) {}

  double& at(int row, int column) const { return data[row * row_step + column * column_step]; }

  double* data;
  int64_t row_step;
  int64_t column_step;
};

// Two loop orders, so that the inner loop always walks along `right` as it is stored.
void add_dot_products(const Matmul<double>& op, Strided left, Strided right, Strided output) {
  for (int column = 0; column < op.n; ++column) {
    const double* right_column = &right.at(0, column);
    for (int row = 0; row < op.m; ++row) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int i = 0; i < op.k; ++i) sum += left.at(row, i) * right_column[i];
      output.at(row, column) += sum;
    }
  }
}

void add_scaled_rows(const Matmul<double>& op, Strided left, Strided right, Strided output) {
  for (int row = 0; row < op.m; ++row) {
    double* output_row = &output.at(row, 0);
    for (int i = 0; i < op.k; ++i) {
      const double factor = left.at(row, i);
      if (factor == 0) continue;  // As are the gradients of all unlabelled tokens.
      const double* right_row = &right.at(i, 0);
#pragma omp simd
      for (int column = 0; column < op.n; ++column)
        output_row[column] += factor * right_row[column];
    }
  }
}

}  // namespace

void compute(const Matmul<double>& op) {
  MatrixView<double> target = op.output;
  if (op.wide_output) target.data = op.wide_output;
  for (int batch = 0; batch < op.batches; ++batch) {
    const Strided output(target, batch);
    for (int row = 0; row < op.m; ++row) {
      for (int column = 0; column < op.n; ++column) {
        double& value = output.at(row, column);
        value = (op.accumulate ? value : 0) + (op.bias ? op.bias[column] : 0);
      }
    }
    const auto add_product = op.right.transposed ? add_dot_products : add_scaled_rows;
    add_product(op, {op.left, batch}, {op.right, batch}, output);
  }
}

}  // namespace stepscope::runtime
