#include "runtime_shim/parameters.h"

#include <algorithm>
#include <numbers>

namespace stepscope::runtime {
namespace {

constexpr size_t kParameterAlignment = 128;
// A uniform distribution with BERT's standard deviation of 0.02.
constexpr float kWeightRadius = 0.02F * std::numbers::sqrt3_v<float>;

Parameter random_matrix(std::string name, int rows, int columns) {
  return {.name = std::move(name),
          .count = static_cast<size_t>(rows) * columns,
          .initial_radius = kWeightRadius};
}

Parameter constant_vector(std::string name, int count, float value) {
  return {.name = std::move(name), .count = static_cast<size_t>(count), .initial_centre = value};
}

std::string layer_prefix(size_t index) {
  return "layer" + std::to_string(index) + ".";
}

}  // namespace

BertParameters::BertParameters(const ModelShape& shape, int padded_vocabulary)
    : decoder{.inputs = shape.hidden, .outputs = padded_vocabulary}, layers(shape.layers) {
  add_matrices(shape);
  tables_begin = end;
  positions = add(random_matrix("positions", kMaxPositions, shape.hidden));
  token_types = add(random_matrix("token_types", kTokenTypes, shape.hidden));
  vectors_begin = end;
  add_vectors(shape);
}

size_t BertParameters::count() const {
  size_t total = 0;
  for (const Parameter& parameter : all) total += parameter.count;
  return total;
}

size_t BertParameters::add(Parameter parameter, size_t padded_count) {
  parameter.offset = end;
  end += std::max(parameter.count, padded_count) + kParameterAlignment - 1;
  end -= end % kParameterAlignment;
  return all.emplace_back(std::move(parameter)).offset;
}

void BertParameters::add_matrices(const ModelShape& shape) {
  const auto linear = [&](const std::string& name, int inputs, int outputs) {
    return LinearParameters{inputs, outputs, add(random_matrix(name + ".weight", outputs, inputs))};
  };
  const int hidden = shape.hidden;
  decoder.weight = add(random_matrix("words", shape.vocabulary, hidden),
                       static_cast<size_t>(decoder.outputs) * hidden);
  for (size_t index = 0; index < layers.size(); ++index) {
    const std::string prefix = layer_prefix(index);
    layers[index].qkv = linear(prefix + "qkv", hidden, 3 * hidden);
    layers[index].attention_output = linear(prefix + "attention_output", hidden, hidden);
    layers[index].intermediate = linear(prefix + "intermediate", hidden, shape.intermediate());
    layers[index].output = linear(prefix + "output", shape.intermediate(), hidden);
  }
  transform = linear("transform", hidden, hidden);
}

void BertParameters::add_vectors(const ModelShape& shape) {
  const auto add_bias = [&](const std::string& name, LinearParameters& linear) {
    linear.bias = add(constant_vector(name + ".bias", linear.outputs, 0));
  };
  const auto norm = [&](const std::string& name) {
    return NormParameters{add(constant_vector(name + ".gain", shape.hidden, 1)),
                          add(constant_vector(name + ".shift", shape.hidden, 0))};
  };
  embedding_norm = norm("embedding_norm");
  for (size_t index = 0; index < layers.size(); ++index) {
    const std::string prefix = layer_prefix(index);
    LayerParameters& layer = layers[index];
    add_bias(prefix + "qkv", layer.qkv);
    add_bias(prefix + "attention_output", layer.attention_output);
    layer.attention_norm = norm(prefix + "attention_norm");
    add_bias(prefix + "intermediate", layer.intermediate);
    add_bias(prefix + "output", layer.output);
    layer.output_norm = norm(prefix + "output_norm");
  }
  add_bias("transform", transform);
  transform_norm = norm("transform_norm");
  decoder.bias = add(constant_vector("decoder.bias", shape.vocabulary, 0), decoder.outputs);
}

}  // namespace stepscope::runtime
