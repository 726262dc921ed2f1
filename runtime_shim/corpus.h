#pragma once

#include <functional>
#include <vector>

#include "runtime_shim/config.h"

namespace stepscope::runtime {

// BERT's own ids.
inline constexpr int32_t kPadToken = 0;
inline constexpr int32_t kClassToken = 101;
inline constexpr int32_t kSeparatorToken = 102;
inline constexpr int32_t kMaskToken = 103;

struct Token {
  int32_t word = kPadToken;
  int32_t type = 0;
  bool attended = false;
};

// Gives sequence number N, counted over the whole run, as config.sequence tokens.
using Corpus = std::function<std::vector<Token>(uint64_t number)>;

// Endless text that can be learnt in a few steps: it uses few of the words, and each mostly follows
// from the one before. Sequences vary in length, and are padded.
Corpus synthetic_corpus(const TrainingConfig& config);

}  // namespace stepscope::runtime
