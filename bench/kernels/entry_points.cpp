// Lets kernels.py launch our kernels on PyTorch's tensors, so that one harness times both.

#include "kernels/adamw.h"
#include "kernels/attention_softmax.h"
#include "kernels/bias_gelu.h"
#include "kernels/layer_norm.h"
#include "kernels/log_softmax.h"

namespace stepscope::runtime {
namespace {

DropoutSite bench_dropout(const StepState* state) {
  return DropoutSite::make(state, derive_key(1, 1), 0.1);
}

}  // namespace

// All run on the default stream.
#pragma GCC visibility push(default)
extern "C" {

void log_softmax(const Half* input, Half* output, float* wide_output, int rows, int columns) {
  launch(LogSoftmax<Half>{input, output, wide_output, rows, columns}, nullptr);
}

void attention_softmax(const Half* scores, const float* key_bias, float* probabilities,
                       Half* output, uint8_t* kept, const StepState* state, int rows, int keys,
                       int rows_per_sequence) {
  launch(AttentionSoftmax<Half, float>{scores, key_bias, probabilities, output, rows, keys,
                                       rows_per_sequence, 0.125F, bench_dropout(state), kept},
         nullptr);
}

void cross_entropy(Bf16* logits, const int32_t* labels, const StepState* state, float* losses,
                   int rows, int columns) {
  launch(CrossEntropy<Bf16>{logits, labels, state, losses, rows, columns, columns}, nullptr);
}

// `vectors` holds gain, shift and bias, and `statistics` the means and inverse deviations.
void layer_norm(Bf16* values, const Bf16* residual, const float* vectors, Bf16* output,
                float* statistics, const StepState* state, int rows, int columns) {
  launch(LayerNorm<Bf16>{values, vectors, vectors + columns, output, statistics, statistics + rows,
                         rows, columns, residual, vectors + 2 * columns, bench_dropout(state)},
         nullptr);
}

void layer_norm_backward(Bf16* values, const Bf16* residual, const float* vectors,
                         float* statistics, const StepState* state, Bf16* gradient,
                         Bf16* branch_gradient, float* vector_gradients, int rows, int columns) {
  const LayerNorm<Bf16> forward{
      values, vectors, nullptr,  nullptr, statistics,          statistics + rows,
      rows,   columns, residual, nullptr, bench_dropout(state)};
  launch(LayerNormBackward<Bf16>{forward, gradient, vector_gradients, vector_gradients + columns,
                                 vector_gradients + 2 * columns, branch_gradient},
         nullptr);
}

void bias_gelu(const Bf16* input, const float* bias, Bf16* output, int rows, int columns) {
  launch(BiasGelu<Bf16>{input, bias, output, rows, columns}, nullptr);
}

void bias_gelu_backward(const Bf16* input, const float* bias, Bf16* gradient, float* bias_gradient,
                        int rows, int columns) {
  launch(BiasGeluBackward<Bf16>{{input, bias, nullptr, rows, columns}, gradient, bias_gradient},
         nullptr);
}

void adamw(float* weights, const float* gradients, float* means, float* squares, Bf16* working,
           const StepState* state, int count) {
  launch(AdamW<Bf16>{weights, gradients, means, squares, working, static_cast<size_t>(count), 0.01F,
                     state},
         nullptr);
}
}
#pragma GCC visibility pop

}  // namespace stepscope::runtime
