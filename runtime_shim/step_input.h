#pragma once

#include <cstddef>
#include <vector>

#include "runtime_shim/corpus.h"

namespace stepscope::runtime {

// All that differs between steps travels in one block, and so in one copy. It starts with a
// StepState; these are the byte offsets of the arrays after it, each with one entry a token.
struct InputLayout {
  explicit InputLayout(int tokens);

  size_t words;  // This and the next three are int32_t [position, sequence].
  size_t positions;
  size_t token_types;
  size_t labels;    // -1 where there is nothing to predict.
  size_t key_bias;  // float [sequence, position]
  size_t bytes;
};

using StepInput = std::vector<std::byte>;

// Takes the next sequences of the corpus and hides 15% of their words. Steps count from 0.
StepInput make_step_input(const TrainingConfig& config, const Corpus& corpus, int64_t step);

}  // namespace stepscope::runtime
