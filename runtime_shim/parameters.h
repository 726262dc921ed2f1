#pragma once

#include <string>
#include <vector>

#include "runtime_shim/config.h"

namespace stepscope::runtime {

// A tensor's place in the flat arrays of weights, gradients and moments.
struct Parameter {
  std::string name;
  size_t offset = 0;
  size_t count = 0;  // Without padding, which is zero and stays so.
  float initial_centre = 0;
  float initial_radius = 0;
};

// The members of these structs are offsets into the flat arrays.
struct LinearParameters {
  int inputs = 0;
  int outputs = 0;
  size_t weight = 0;  // [outputs, inputs]
  size_t bias = 0;
};

struct NormParameters {
  size_t gain = 0;
  size_t shift = 0;
};

struct LayerParameters {
  LinearParameters qkv;  // Its outputs are [head, query | key | value, head size].
  LinearParameters attention_output;
  NormParameters attention_norm;
  LinearParameters intermediate;
  LinearParameters output;
  NormParameters output_norm;
};

// Lays out BERT's parameters: matrices, then small tables, then vectors. One operation can then
// clear all gradients that are added to, and one can update all weights that decay.
struct BertParameters {
  BertParameters(const ModelShape& shape, int padded_vocabulary);

  size_t count() const;  // Without padding.

  std::vector<Parameter> all;
  size_t tables_begin = 0;
  size_t vectors_begin = 0;
  size_t end = 0;

  LinearParameters decoder;  // Its weight is also the table of word embeddings.
  size_t positions = 0;
  size_t token_types = 0;
  NormParameters embedding_norm;
  std::vector<LayerParameters> layers;
  LinearParameters transform;
  NormParameters transform_norm;

 private:
  size_t add(Parameter parameter, size_t padded_count = 0);
  void add_matrices(const ModelShape& shape);
  void add_vectors(const ModelShape& shape);
};

}  // namespace stepscope::runtime
