// The model, written once. Tokens are ordered by position and then by sequence, so that every head
// of every sequence lies one fixed stride from the next, and attention needs no transposed copies.

#include <algorithm>
#include <cmath>

#include "runtime_shim/plan.h"
#include "runtime_shim/step_input.h"

namespace stepscope::runtime {
namespace {

constexpr float kWeightDecay = 0.01F;

template <typename T>
class BertPlanner {
 public:
  BertPlanner(const TrainingConfig& config, int padded_vocabulary, const Allocate& allocate)
      : config_(config),
        allocate_(allocate),
        tokens_(config.tokens()),
        hidden_(config.model.hidden),
        layout_(tokens_),
        plan_{.parameters = BertParameters(config.model, padded_vocabulary)} {
    const size_t count = plan_.parameters.end;
    plan_.input = allocate(layout_.bytes);
    plan_.losses = array<Wide<T>>(tokens_);
    plan_.weights = array<Wide<T>>(count);
    plan_.gradients = array<Wide<T>>(count);
    plan_.working = array<T>(count);
    stream_gradient_ = activations(hidden_);
    branch_gradient_ = activations(hidden_);
    inner_gradient_ = activations(config.model.intermediate());
    context_gradient_ = activations(hidden_);
    scores_gradient_ = activations(config.model.heads * config.sequence);
  }

  Plan<T> finish() && {
    T* stream = add_embeddings();
    for (int index = 0; index < config_.model.layers; ++index) stream = add_layer(index, stream);
    add_head(stream);

    const BertParameters& parameters = plan_.parameters;
    backward_.add("clear_gradients", Clear<T>{plan_.gradients + parameters.tables_begin,
                                              parameters.end - parameters.tables_begin});
    std::ranges::reverse(backward_.stages);
    for (Stage<T>& block : backward_.stages) std::ranges::reverse(block.stages);
    plan_.phases = {forward_, backward_, optimizer()};
    for (const Parameter& parameter : parameters.all) add_initializer(parameter);
    return std::move(plan_);
  }

 private:
  template <typename Element>
  Element* array(size_t count) {
    return static_cast<Element*>(allocate_(count * sizeof(Element)));
  }
  T* activations(int columns) { return array<T>(static_cast<size_t>(tokens_) * columns); }

  template <typename Element>
  const Element* input_at(size_t offset) const {
    return reinterpret_cast<const Element*>(static_cast<const std::byte*>(plan_.input) + offset);
  }
  const StepState* state() const { return input_at<StepState>(0); }

  DropoutSite new_dropout_site() {
    const uint64_t key = random_key(config_, RandomUse::kDropoutSites, dropout_sites_++);
    return DropoutSite::make(state(), key, config_.dropout);
  }

  // Each piece of the model adds its forward and its backward operations. The backward ones run in
  // the reverse of the order in which they are added.
  void begin_block(const std::string& name, bool is_layer = false) {
    forward_.stages.push_back({.name = name, .is_layer = is_layer});
    backward_.stages.push_back(forward_.stages.back());
  }
  void forward(const std::string& name, const Operation<T>& operation) {
    forward_.stages.back().add(name, operation);
  }
  void backward(const std::string& name, const Operation<T>& operation) {
    backward_.stages.back().add(name, operation);
  }

  struct LinearUse {
    T* input;
    T* input_gradient;
    T* output_gradient;    // Null if the output is replaced by its own gradient.
    bool adds_bias;        // Otherwise the next operation does.
    bool beside_residual;  // The input's gradient already holds that of the residual path.
  };

  T* linear(const std::string& name, const LinearParameters& linear, const LinearUse& use) {
    const int inputs = linear.inputs;
    const int outputs = linear.outputs;
    T* output = activations(outputs);
    const MatrixView<T> input{use.input, inputs};
    const MatrixView<T> weight{plan_.working + linear.weight, inputs};
    const MatrixView<T> gradient{use.output_gradient ? use.output_gradient : output, outputs};
    forward(name, Matmul<T>{.left = input,
                            .right = weight.transpose(),
                            .output = {output, outputs},
                            .m = tokens_,
                            .n = outputs,
                            .k = inputs,
                            .bias = use.adds_bias ? plan_.working + linear.bias : nullptr});
    backward(name + "_input_gradient", Matmul<T>{.left = gradient,
                                                 .right = weight,
                                                 .output = {use.input_gradient, inputs},
                                                 .m = tokens_,
                                                 .n = inputs,
                                                 .k = outputs,
                                                 .accumulate = use.beside_residual});
    backward(name + "_weight_gradient", Matmul<T>{.left = gradient.transpose(),
                                                  .right = input,
                                                  .output = {nullptr, inputs},
                                                  .m = outputs,
                                                  .n = inputs,
                                                  .k = tokens_,
                                                  .wide_output = plan_.gradients + linear.weight});
    if (use.adds_bias) {
      backward(name + "_bias_gradient",
               ColumnSum<T>{gradient.data, plan_.gradients + linear.bias, tokens_, outputs});
    }
    return output;
  }

  // The gradient of the result arrives in use.output_gradient.
  T* linear_gelu(const std::string& name, const LinearParameters& parameters,
                 const LinearUse& use) {
    const BiasGelu<T> op{linear(name, parameters, use), plan_.weights + parameters.bias,
                         activations(parameters.outputs), tokens_, parameters.outputs};
    forward("bias_gelu", op);
    backward("bias_gelu_backward",
             BiasGeluBackward<T>{op, use.output_gradient, plan_.gradients + parameters.bias});
    return op.output;
  }

  // With a residual, `values` come from the linear layer whose bias lies at `bias`.
  T* norm(const std::string& name, const NormParameters& parameters, T* values, T* gradient,
          const T* residual = nullptr, size_t bias = 0) {
    const LayerNorm<T> op{.values = values,
                          .gain = plan_.weights + parameters.gain,
                          .shift = plan_.weights + parameters.shift,
                          .output = activations(hidden_),
                          .means = array<Wide<T>>(tokens_),
                          .inverse_deviations = array<Wide<T>>(tokens_),
                          .rows = tokens_,
                          .columns = hidden_,
                          .residual = residual,
                          .bias = plan_.weights + bias,
                          .dropout = new_dropout_site()};
    forward(name, op);
    backward(name + "_backward",
             LayerNormBackward<T>{op, gradient, plan_.gradients + parameters.gain,
                                  plan_.gradients + parameters.shift, plan_.gradients + bias,
                                  branch_gradient_});
    return op.output;
  }

  // Takes the context's gradient from context_gradient_, and leaves that of `qkv` in
  // inner_gradient_.
  T* attention(T* qkv) {
    const int length = config_.sequence;
    const int head_size = config_.model.head_size();
    const int heads = config_.batch * config_.model.heads;
    enum Part { kQuery, kKey, kValue };
    const auto part = [&](T* packed, Part which) {
      return MatrixView<T>{packed + which * head_size, 3 * heads * head_size, 3 * head_size};
    };
    const auto by_head = [&](T* data) { return MatrixView<T>{data, heads * head_size, head_size}; };
    const auto square = [&](T* data) { return MatrixView<T>{data, length, length * length}; };
    const auto to_square = [&](MatrixView<T> left, MatrixView<T> right, T* output) {
      return Matmul<T>{left, right.transpose(), square(output), length, length, head_size, heads};
    };
    const auto from_square = [&](MatrixView<T> left, MatrixView<T> right, MatrixView<T> output) {
      return Matmul<T>{left, right, output, length, head_size, length, heads};
    };

    T* scores = activations(config_.model.heads * length);
    const AttentionSoftmax<T> softmax{.scores = scores,
                                      .key_bias = input_at<float>(layout_.key_bias),
                                      .probabilities = scores,
                                      .output = activations(config_.model.heads * length),
                                      .rows = heads * length,
                                      .keys = length,
                                      .rows_per_sequence = config_.model.heads * length,
                                      .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                                      .dropout = new_dropout_site()};
    T* context = activations(hidden_);
    forward("scores", to_square(part(qkv, kQuery), part(qkv, kKey), scores));
    forward("attention_softmax", softmax);
    forward("context", from_square(square(softmax.output), part(qkv, kValue), by_head(context)));

    const MatrixView<T> of_scores = square(scores_gradient_);
    const MatrixView<T> of_context = by_head(context_gradient_);
    backward("query_gradient",
             from_square(of_scores, part(qkv, kKey), part(inner_gradient_, kQuery)));
    backward("key_gradient",
             from_square(of_scores.transpose(), part(qkv, kQuery), part(inner_gradient_, kKey)));
    backward("attention_softmax_backward", AttentionSoftmaxBackward<T>{softmax, scores_gradient_});
    backward("probability_gradient", to_square(of_context, part(qkv, kValue), scores_gradient_));
    backward("value_gradient", from_square(square(softmax.output).transpose(), of_context,
                                           part(inner_gradient_, kValue)));
    return context;
  }

  T* add_embeddings() {
    begin_block("embeddings");
    const BertParameters& parameters = plan_.parameters;
    const size_t tables[] = {parameters.decoder.weight, parameters.positions,
                             parameters.token_types};
    const size_t ids[] = {layout_.words, layout_.positions, layout_.token_types};
    EmbeddingBackward<T> lookup{
        .forward = {.output = activations(hidden_), .rows = tokens_, .columns = hidden_},
        .gradient = stream_gradient_};
    for (int table = 0; table < kEmbeddingTables; ++table) {
      lookup.forward.tables[table] = plan_.working + tables[table];
      lookup.forward.ids[table] = input_at<int32_t>(ids[table]);
      lookup.table_gradients[table] = plan_.gradients + tables[table];
    }
    forward("embedding", lookup.forward);
    backward("embedding_backward", lookup);
    T* output =
        norm("layer_norm", parameters.embedding_norm, lookup.forward.output, stream_gradient_);
    const DropoutSite site = new_dropout_site();
    forward("dropout", Dropout<T>{output, tokens_, hidden_, site});
    backward("dropout_backward", Dropout<T>{stream_gradient_, tokens_, hidden_, site});
    return output;
  }

  T* add_layer(int index, T* input) {
    begin_block("layer " + std::to_string(index), true);
    const LayerParameters& layer = plan_.parameters.layers[index];
    T* qkv = linear(
        "qkv", layer.qkv,
        {input, stream_gradient_, inner_gradient_, /*adds_bias=*/true, /*beside_residual=*/true});
    T* projected = linear("attention_output", layer.attention_output,
                          {attention(qkv), context_gradient_, branch_gradient_});
    T* attended = norm("attention_layer_norm", layer.attention_norm, projected, stream_gradient_,
                       input, layer.attention_output.bias);
    T* inner = linear_gelu("intermediate", layer.intermediate,
                           {attended, stream_gradient_, inner_gradient_, /*adds_bias=*/false,
                            /*beside_residual=*/true});
    T* output = linear("output", layer.output, {inner, inner_gradient_, branch_gradient_});
    return norm("output_layer_norm", layer.output_norm, output, stream_gradient_, attended,
                layer.output.bias);
  }

  void add_head(T* input) {
    begin_block("head");
    const BertParameters& parameters = plan_.parameters;
    T* transformed =
        linear_gelu("transform", parameters.transform, {input, stream_gradient_, branch_gradient_});
    T* normalised = norm("layer_norm", parameters.transform_norm, transformed, branch_gradient_);
    T* logits =
        linear("decoder", parameters.decoder,
               {.input = normalised, .input_gradient = branch_gradient_, .adds_bias = true});
    forward("cross_entropy",
            CrossEntropy<T>{logits, input_at<int32_t>(layout_.labels), state(), plan_.losses,
                            tokens_, config_.model.vocabulary, parameters.decoder.outputs});
  }

  Stage<T> optimizer() {
    const BertParameters& parameters = plan_.parameters;
    auto* means = array<Wide<T>>(parameters.end);
    auto* squares = array<Wide<T>>(parameters.end);
    const auto update = [&](size_t begin, size_t end, float weight_decay) {
      return AdamW<T>{plan_.weights + begin, plan_.gradients + begin,
                      means + begin,         squares + begin,
                      plan_.working + begin, end - begin,
                      weight_decay,          state()};
    };
    Stage<T> phase{.name = "optimizer"};
    phase.add("adamw_matrices", update(0, parameters.vectors_begin, kWeightDecay));
    phase.add("adamw_vectors", update(parameters.vectors_begin, parameters.end, 0));
    return phase;
  }

  void add_initializer(const Parameter& parameter) {
    plan_.initializers.push_back(
        {plan_.weights + parameter.offset, plan_.working + parameter.offset, parameter.count,
         parameter.initial_centre, parameter.initial_radius,
         random_key(config_, RandomUse::kWeights, plan_.initializers.size())});
  }

  const TrainingConfig& config_;
  const Allocate& allocate_;
  int tokens_;
  int hidden_;
  InputLayout layout_;
  Plan<T> plan_;
  Stage<T> forward_{.name = "forward"};
  Stage<T> backward_{.name = "backward"};
  uint64_t dropout_sites_ = 0;

  // Activations are kept for the backward pass, but all layers share these buffers for gradients.
  T* stream_gradient_;  // Of the residual stream.
  T* branch_gradient_;  // Of what a sublayer adds to the stream.
  T* inner_gradient_;   // Of the intermediate activations, then of queries, keys and values.
  T* context_gradient_;
  T* scores_gradient_;
};

}  // namespace

template <typename T>
Plan<T> plan_bert(const TrainingConfig& config, int vocabulary_multiple, const Allocate& allocate) {
  const int multiples = (config.model.vocabulary + vocabulary_multiple - 1) / vocabulary_multiple;
  return BertPlanner<T>(config, multiples * vocabulary_multiple, allocate).finish();
}

template Plan<double> plan_bert(const TrainingConfig&, int, const Allocate&);
template Plan<Bf16> plan_bert(const TrainingConfig&, int, const Allocate&);

}  // namespace stepscope::runtime
