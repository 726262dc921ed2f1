#include "kernels/column_sum.h"

namespace stepscope::runtime {

void compute(const ColumnSum<double>& op) {
  for (int row = 0; row < op.rows; ++row) {
    const double* values = op.input + static_cast<size_t>(row) * op.columns;
    for (int column = 0; column < op.columns; ++column) op.totals[column] += values[column];
  }
}

}  // namespace stepscope::runtime
