#include "runtime_shim/corpus.h"

#include "kernels/random.h"

namespace stepscope::runtime {
namespace {

constexpr uint32_t kActiveWords = 64;
constexpr int kFirstOrdinaryWord = kMaskToken + 1;
constexpr uint32_t kMeanRunLength = 8;

std::vector<Token> synthetic_sequence(const TrainingConfig& config, uint64_t number) {
  const uint64_t key = random_key(config, RandomUse::kText, number);
  uint32_t draws = 0;
  const auto below = [&](uint32_t bound) { return random_bits(key, draws++) % bound; };
  const int spacing = (config.model.vocabulary - kFirstOrdinaryWord) / kActiveWords;

  std::vector<Token> tokens(config.sequence);
  const int length = config.sequence - below(config.sequence / 4 + 1);
  uint32_t word = below(kActiveWords);
  for (int position = 0; position < length; ++position) {
    word = below(kMeanRunLength) == 0 ? below(kActiveWords) : (5 * word + 1) % kActiveWords;
    tokens[position] = {.word = kFirstOrdinaryWord + static_cast<int>(word) * spacing,
                        .type = position < length / 2 ? 0 : 1,
                        .attended = true};
  }
  if (length > 2) {
    tokens.front().word = kClassToken;
    tokens[length - 1].word = kSeparatorToken;
  }
  return tokens;
}

}  // namespace

Corpus synthetic_corpus(const TrainingConfig& config) {
  return [config](uint64_t number) { return synthetic_sequence(config, number); };
}

}  // namespace stepscope::runtime
