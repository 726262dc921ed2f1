#pragma once

#include "kernels/numbers.h"

namespace stepscope::runtime {

inline constexpr int kEmbeddingTables = 3;  // Words, positions and token types.

// Each output row is the sum of one row from each table.
template <typename T>
struct Embedding {
  const T* tables[kEmbeddingTables];
  const int32_t* ids[kEmbeddingTables];
  T* output;
  int rows;
  int columns;
};

template <typename T>
struct EmbeddingBackward {
  Embedding<T> forward;
  const T* gradient;
  Wide<T>* table_gradients[kEmbeddingTables];  // Added to.
};

void compute(const Embedding<double>& op);
void compute(const EmbeddingBackward<double>& op);
void launch(const Embedding<Bf16>& op, Stream stream);
void launch(const EmbeddingBackward<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
