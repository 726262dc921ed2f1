#include "runtime_shim/step_input.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/adamw.h"
#include "kernels/random.h"

namespace stepscope::runtime {
namespace {

constexpr size_t kInputAlignment = 256;
constexpr double kHiddenShare = 0.15;
constexpr double kWarmUpSteps = 4;

template <typename Value>
void put(StepInput& input, size_t array_offset, size_t index, const Value& value) {
  std::memcpy(input.data() + array_offset + index * sizeof value, &value, sizeof value);
}

// As BERT does it: 15% of the ordinary words, and at least one, are to be predicted. Of those, 80%
// are replaced by the mask token and 10% by any word. Returns the labels.
std::vector<int32_t> hide_words(std::vector<Token>& tokens, uint64_t key, int vocabulary) {
  uint32_t draws = 0;
  const auto below = [&](size_t bound) { return random_bits(key, draws++) % bound; };
  std::vector<size_t> candidates;
  for (size_t position = 0; position < tokens.size(); ++position) {
    const int32_t word = tokens[position].word;
    if (tokens[position].attended && word != kClassToken && word != kSeparatorToken)
      candidates.push_back(position);
  }
  std::vector<int32_t> labels(tokens.size(), -1);
  const auto wanted =
      static_cast<size_t>(std::max(1.0, std::round(candidates.size() * kHiddenShare)));
  for (size_t chosen = 0; chosen < std::min(wanted, candidates.size()); ++chosen) {
    std::swap(candidates[chosen], candidates[chosen + below(candidates.size() - chosen)]);
    int32_t& word = tokens[candidates[chosen]].word;
    labels[candidates[chosen]] = word;
    const size_t tenth = below(10);
    if (tenth < 8) word = kMaskToken;
    if (tenth == 8) word = static_cast<int32_t>(below(vocabulary));
  }
  return labels;
}

StepState state_at(const TrainingConfig& config, int64_t step, int labelled) {
  const auto updates = static_cast<double>(step + 1);
  const auto correction = [&](double beta) {
    return static_cast<float>(1 / (1 - std::pow(beta, updates)));
  };
  return {.random_key = random_key(config, RandomUse::kSteps, step),
          .loss_weight = 1.0F / static_cast<float>(std::max(labelled, 1)),
          .learning_rate =
              static_cast<float>(config.learning_rate * std::min(1.0, updates / kWarmUpSteps)),
          .mean_correction = correction(kAdamBeta1),
          .square_correction = correction(kAdamBeta2)};
}

}  // namespace

InputLayout::InputLayout(int tokens) : bytes(kInputAlignment) {
  static_assert(sizeof(StepState) <= kInputAlignment);
  for (size_t* offset : {&words, &positions, &token_types, &labels, &key_bias}) {
    *offset = bytes;
    bytes += (tokens * sizeof(int32_t) + kInputAlignment - 1) / kInputAlignment * kInputAlignment;
  }
}

StepInput make_step_input(const TrainingConfig& config, const Corpus& corpus, int64_t step) {
  const InputLayout layout(config.tokens());
  StepInput input(layout.bytes);
  int labelled = 0;
  for (int sequence = 0; sequence < config.batch; ++sequence) {
    const uint64_t number = step * config.batch + sequence;
    std::vector<Token> tokens = corpus(number);
    const std::vector<int32_t> labels = hide_words(
        tokens, random_key(config, RandomUse::kMasking, number), config.model.vocabulary);
    for (int32_t position = 0; position < config.sequence; ++position) {
      const Token& token = tokens[position];
      const int row = position * config.batch + sequence;
      put(input, layout.words, row, token.word);
      put(input, layout.positions, row, position);
      put(input, layout.token_types, row, token.type);
      put(input, layout.labels, row, labels[position]);
      put(input, layout.key_bias, sequence * config.sequence + position,
          token.attended ? 0.0F : -std::numeric_limits<float>::infinity());
      if (labels[position] >= 0) ++labelled;
    }
  }
  put(input, 0, 0, state_at(config, step, labelled));
  return input;
}

}  // namespace stepscope::runtime
