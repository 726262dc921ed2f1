#include "runtime_shim/gpu/unfused_backend.h"

#include <cmath>
#include <cstring>
#include <numbers>

namespace stepscope::runtime {
namespace {

using primitives::Function;

constexpr float kInverseSqrt2 = std::numbers::sqrt2_v<float> / 2;

Array normal_cdf(const Array& x) {
  return x.affine(kInverseSqrt2).map(Function::kErf).affine(0.5F, 0.5F);
}

Array normal_density(const Array& x) {
  const float log_peak = std::log(kInverseSqrt2 * std::numbers::inv_sqrtpi_v<float>);
  return (x * x).affine(-0.5F, log_peak).map(Function::kExp);
}

}  // namespace

UnfusedBackend::UnfusedBackend(const TrainingConfig& config)
    : GpuBackend(config,
                 {.vocabulary_multiple = 1, .steps_in_flight = 1, .pins_host_memory = false}),
      workspace_(stream()) {
  for (const Initialize<Bf16>& initializer : plan().initializers) run(initializer);
  synchronize();
}

void UnfusedBackend::start_step(const StepInput& input) {
  std::memcpy(&state_, input.data(), sizeof state_);
  GpuBackend::start_step(input);
}

void UnfusedBackend::run_phases() {
  const auto run_operation = [this](const Operation<Bf16>& operation) {
    std::visit([this](const auto& op) { this->run(op); }, operation);
  };
  run_stages(plan().phases, config().markers, run_operation, [] {});
  check_cuda(cudaDeviceSynchronize(), "finish a step");
  workspace_.release();
}

void UnfusedBackend::run(const Initialize<Bf16>& op) {
  std::vector<float> weights(op.count);
  for (size_t i = 0; i < op.count; ++i) weights[i] = op.value(i);
  // A copy from pageable memory has read its source by the time it returns.
  copy(op.weights, weights.data(), op.count * sizeof(float), cudaMemcpyHostToDevice);
  workspace_.view(op.weights, 1, op.count).narrow_to(op.working);
}

void UnfusedBackend::run(const Embedding<Bf16>& op) {
  const auto lookup = [&](int table) {
    Array rows = workspace_.temporary(op.rows, op.columns);
    primitives::gather_rows(op.tables[table], op.ids[table], rows.matrix(), stream());
    return rows;
  };
  Array sum = lookup(0);
  for (int table = 1; table < kEmbeddingTables; ++table) sum = sum + lookup(table);
  sum.narrow_to(op.output);
}

void UnfusedBackend::run(const EmbeddingBackward<Bf16>& op) {
  const Array gradient = workspace_.widen(op.gradient, op.forward.rows, op.forward.columns);
  for (int table = 0; table < kEmbeddingTables; ++table) {
    primitives::scatter_add_rows(gradient.matrix(), op.forward.ids[table],
                                 op.table_gradients[table], stream());
  }
}

void UnfusedBackend::run(const Dropout<Bf16>& op) {
  const Array values = workspace_.widen(op.values, op.rows, op.columns);
  (values * workspace_.dropout_mask(op.site, op.rows, op.columns)).narrow_to(op.values);
}

// The plan adds a bias or accumulates only into a dense, single matrix.
void UnfusedBackend::run(const Matmul<Bf16>& op) {
  std::optional<Array> addend;
  if (op.accumulate) addend = workspace_.widen(op.output.data, op.m, op.n);
  if (op.bias) addend = workspace_.widen(op.bias, 1, op.n);
  Matmul<Bf16> product = op;
  product.bias = nullptr;
  product.accumulate = false;
  cublas().launch(product, stream());
  if (addend) (workspace_.widen(op.output.data, op.m, op.n) + *addend).narrow_to(op.output.data);
}

void UnfusedBackend::run(const ColumnSum<Bf16>& op) {
  workspace_.widen(op.input, op.rows, op.columns).add_column_sums_to(op.totals);
}

void UnfusedBackend::run(const AttentionSoftmax<Bf16>& op) {
  const Array bias = workspace_.view(op.key_bias, op.rows / op.rows_per_sequence, op.keys);
  const Array scores = workspace_.widen(op.scores, op.rows, op.keys).affine(op.scale) + bias;
  const Array exponentials = (scores - scores.row_maxima()).map(Function::kExp);
  const Array probabilities = exponentials / exponentials.row_sums();
  probabilities.narrow_to(op.probabilities);
  (probabilities * workspace_.dropout_mask(op.dropout, op.rows, op.keys)).narrow_to(op.output);
}

void UnfusedBackend::run(const AttentionSoftmaxBackward<Bf16>& op) {
  const AttentionSoftmax<Bf16>& forward = op.forward;
  const Array mask = workspace_.dropout_mask(forward.dropout, forward.rows, forward.keys);
  const Array gradient = workspace_.widen(op.gradient, forward.rows, forward.keys) * mask;
  const Array probabilities = workspace_.widen(forward.probabilities, forward.rows, forward.keys);
  const Array expected = (gradient * probabilities).row_sums();
  ((gradient - expected) * probabilities).affine(forward.scale).narrow_to(op.gradient);
}

void UnfusedBackend::run(const LayerNorm<Bf16>& op) {
  const auto vector = [&](const float* data) { return workspace_.view(data, 1, op.columns); };
  Array x = workspace_.widen(op.values, op.rows, op.columns);
  if (op.residual) {
    x = x + vector(op.bias);
    x = x * workspace_.dropout_mask(op.dropout, op.rows, op.columns);
    x = x + workspace_.widen(op.residual, op.rows, op.columns);
    x.narrow_to(op.values);
  }
  const Array means = x.row_means();
  const Array centred = x - means;
  const Array inverse_deviations =
      (centred * centred).row_means().affine(1, kLayerNormEpsilon).map(Function::kRsqrt);
  (centred * inverse_deviations * vector(op.gain) + vector(op.shift)).narrow_to(op.output);
  means.copy_to(op.means);
  inverse_deviations.copy_to(op.inverse_deviations);
}

void UnfusedBackend::run(const LayerNormBackward<Bf16>& op) {
  const LayerNorm<Bf16>& forward = op.forward;
  const int rows = forward.rows;
  const int columns = forward.columns;
  const Array inverse_deviations = workspace_.view(forward.inverse_deviations, rows, 1);
  const Array normalised =
      (workspace_.widen(forward.values, rows, columns) - workspace_.view(forward.means, rows, 1)) *
      inverse_deviations;
  Array gradient = workspace_.widen(op.gradient, rows, columns);
  (gradient * normalised).add_column_sums_to(op.gain_gradient);
  gradient.add_column_sums_to(op.shift_gradient);
  gradient = gradient * workspace_.view(forward.gain, 1, columns);
  const Array projection = normalised * (gradient * normalised).row_means();
  gradient = (gradient - gradient.row_means() - projection) * inverse_deviations;
  gradient.narrow_to(op.gradient);
  if (!forward.residual) return;
  gradient = gradient * workspace_.dropout_mask(forward.dropout, rows, columns);
  gradient.narrow_to(op.branch_gradient);
  gradient.add_column_sums_to(op.bias_gradient);
}

void UnfusedBackend::run(const BiasGelu<Bf16>& op) {
  const Array x =
      workspace_.widen(op.input, op.rows, op.columns) + workspace_.view(op.bias, 1, op.columns);
  (x * normal_cdf(x)).narrow_to(op.output);
}

void UnfusedBackend::run(const BiasGeluBackward<Bf16>& op) {
  const BiasGelu<Bf16>& forward = op.forward;
  const Array x = workspace_.widen(forward.input, forward.rows, forward.columns) +
                  workspace_.view(forward.bias, 1, forward.columns);
  const Array cdf = normal_cdf(x);
  const Array slope = cdf + x * normal_density(x);
  const Array gradient = workspace_.widen(op.gradient, forward.rows, forward.columns) * slope;
  gradient.narrow_to(op.gradient);
  gradient.add_column_sums_to(op.bias_gradient);
}

// This backend pads no rows.
void UnfusedBackend::run(const CrossEntropy<Bf16>& op) {
  Array values = workspace_.widen(op.logits, op.rows, op.columns);
  values = values - values.row_maxima();
  values = values - values.map(Function::kExp).row_sums().map(Function::kLog);
  const Array targets = workspace_.temporary(op.rows, op.columns);
  primitives::one_hot(op.labels, targets.matrix(), stream());
  (values * targets).row_sums().affine(-state_.loss_weight).copy_to(op.losses);
  values = values.map(Function::kExp);
  values = values * targets.row_sums();
  values = values - targets;
  values.affine(state_.loss_weight).narrow_to(op.logits);
}

void UnfusedBackend::run(const AdamW<Bf16>& op) {
  const auto begin = static_cast<size_t>(op.weights - plan().weights);
  for (const Parameter& parameter : parameters().all) {
    if (parameter.offset < begin || parameter.offset >= begin + op.count) continue;
    const size_t first = parameter.offset - begin;
    const auto part = [&](const float* all) {
      return workspace_.view(all + first, 1, parameter.count);
    };
    const Array gradients = part(op.gradients);
    part(op.means).blend(kAdamBeta1, gradients, 1 - kAdamBeta1);
    part(op.squares).blend(kAdamBeta2, gradients * gradients, 1 - kAdamBeta2);
    const Array deviations = part(op.squares)
                                 .map(Function::kSqrt)
                                 .affine(std::sqrt(state_.square_correction), kAdamEpsilon);
    part(op.weights)
        .blend(1 - state_.learning_rate * op.weight_decay, part(op.means) / deviations,
               -state_.learning_rate * state_.mean_correction);
    part(op.weights).narrow_to(op.working + first);
  }
}

}  // namespace stepscope::runtime
