#pragma once

#include "kernels/random.h"

namespace stepscope::runtime {

inline constexpr int kAttentionMaxKeys = 512;

// probabilities = softmax(scores * scale + key_bias) over each row; output =
// dropout(probabilities). A row whose keys are all masked gives zeros.
template <typename T, typename Probability = T>
struct AttentionSoftmax {
  const T* scores;
  const float* key_bias;       // [sequence, key]: 0, or minus infinity to mask the key.
  Probability* probabilities;  // May be `scores`.
  T* output;
  int rows;
  int keys;
  int rows_per_sequence;  // Heads times queries.
  float scale;
  DropoutSite dropout;
  uint8_t* kept;  // Optional: 1 where dropout kept the element, else 0.
};

template <typename T>
struct AttentionSoftmaxBackward {
  AttentionSoftmax<T> forward;
  T* gradient;  // Of the output on entry, of the scores on return.
};

void compute(const AttentionSoftmax<double>& op);
void compute(const AttentionSoftmaxBackward<double>& op);
void launch(const AttentionSoftmax<Bf16>& op, Stream stream);
void launch(const AttentionSoftmax<Half, float>& op, Stream stream);
void launch(const AttentionSoftmaxBackward<Bf16>& op, Stream stream);

}  // namespace stepscope::runtime
