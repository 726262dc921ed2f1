#include "runtime_shim/operation.h"

#include <fmt/format.h>

namespace stepscope::runtime {
namespace {

// Counts each large tensor once for every read or write, and leaves out vectors.
template <typename T>
struct CostAnnotator {
  static std::string bytes(size_t count) { return fmt::format("[bytes={}]", count); }
  static std::string passes(size_t count, size_t rows, size_t columns) {
    return bytes(count * rows * columns * sizeof(T));
  }

  std::string operator()(const Matmul<T>& op) const {
    const int64_t flops = int64_t{2} * op.batches * op.m * op.n * op.k;
    return fmt::format("[flops={} mnk={}x{}x{}]", flops, op.m, op.n, op.k);
  }
  std::string operator()(const Initialize<T>& op) const {
    return bytes(op.count * (sizeof(Wide<T>) + sizeof(T)));
  }
  std::string operator()(const Clear<T>& op) const { return bytes(op.count * sizeof(Wide<T>)); }
  std::string operator()(const AdamW<T>& op) const {
    return bytes(op.count * (7 * sizeof(Wide<T>) + sizeof(T)));
  }
  std::string operator()(const Embedding<T>& op) const { return passes(2, op.rows, op.columns); }
  std::string operator()(const EmbeddingBackward<T>& op) const {
    return passes(1 + 2 * sizeof(Wide<T>) / sizeof(T), op.forward.rows, op.forward.columns);
  }
  std::string operator()(const Dropout<T>& op) const { return passes(2, op.rows, op.columns); }
  std::string operator()(const ColumnSum<T>& op) const { return passes(1, op.rows, op.columns); }
  std::string operator()(const AttentionSoftmax<T>& op) const {
    return passes(3, op.rows, op.keys);
  }
  std::string operator()(const AttentionSoftmaxBackward<T>& op) const {
    return passes(3, op.forward.rows, op.forward.keys);
  }
  std::string operator()(const LayerNorm<T>& op) const {
    return passes(op.residual ? 4 : 2, op.rows, op.columns);
  }
  std::string operator()(const LayerNormBackward<T>& op) const {
    return passes(op.forward.residual ? 4 : 3, op.forward.rows, op.forward.columns);
  }
  std::string operator()(const BiasGelu<T>& op) const { return passes(2, op.rows, op.columns); }
  std::string operator()(const BiasGeluBackward<T>& op) const {
    return passes(3, op.forward.rows, op.forward.columns);
  }
  // Only the few labelled rows need reading.
  std::string operator()(const CrossEntropy<T>& op) const { return passes(1, op.rows, op.columns); }
};

}  // namespace

template <typename T>
std::string cost_annotation(const Operation<T>& operation) {
  return std::visit(CostAnnotator<T>{}, operation);
}

template std::string cost_annotation(const Operation<double>&);
template std::string cost_annotation(const Operation<Bf16>&);

}  // namespace stepscope::runtime
