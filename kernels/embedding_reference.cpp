#include "kernels/embedding.h"

namespace stepscope::runtime {
namespace {

// Where a table holds the element `index` of the output.
size_t table_offset(const Embedding<double>& op, int table, size_t index) {
  return static_cast<size_t>(op.ids[table][index / op.columns]) * op.columns + index % op.columns;
}

}  // namespace

void compute(const Embedding<double>& op) {
  for (size_t i = 0; i < static_cast<size_t>(op.rows) * op.columns; ++i) {
    op.output[i] = 0;
    for (int table = 0; table < kEmbeddingTables; ++table)
      op.output[i] += op.tables[table][table_offset(op, table, i)];
  }
}

void compute(const EmbeddingBackward<double>& op) {
  for (size_t i = 0; i < static_cast<size_t>(op.forward.rows) * op.forward.columns; ++i) {
    for (int table = 0; table < kEmbeddingTables; ++table)
      op.table_gradients[table][table_offset(op.forward, table, i)] += op.gradient[i];
  }
}

}  // namespace stepscope::runtime
