#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace stepscope::runtime {

inline constexpr int kVocabulary = 30522;
inline constexpr int kMaxPositions = 512;
inline constexpr int kTokenTypes = 2;
// Keeps every tensor under 2^32 elements.
inline constexpr int kMaxTokensPerStep = 65536;

struct ModelShape {
  int intermediate() const { return 4 * hidden; }
  int head_size() const { return hidden / heads; }

  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int vocabulary = kVocabulary;
};

// A mistake that the fused backend makes on request. None changes what is computed.
enum class Fault {
  kNone,
  kUnalignedVocabulary,
  kRegisterHeavySoftmax,
  kAttentionCopy,
  kPageableWeights,
  kSyncPerLayer,
  kRunAhead,
};

struct TrainingConfig {
  int tokens() const { return batch * sequence; }

  ModelShape model;
  int batch = 0;
  int sequence = 0;
  double learning_rate = 0;
  double dropout = 0.1;
  uint64_t seed = 1;
  bool markers = true;
  Fault fault = Fault::kNone;
};

// The uses of the seed, so that each has a stream of its own.
enum class RandomUse : uint64_t { kWeights, kDropoutSites, kSteps, kText, kMasking };

// Stream `number` of that use.
uint64_t random_key(const TrainingConfig& config, RandomUse use, uint64_t number = 0);

// Each model by name, with the batch and learning rate that suit it.
const std::map<std::string, TrainingConfig>& model_presets();
const std::map<std::string, Fault>& fault_names();

}  // namespace stepscope::runtime
