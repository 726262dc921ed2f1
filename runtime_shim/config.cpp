#include "runtime_shim/config.h"

#include "kernels/random.h"

namespace stepscope::runtime {

uint64_t random_key(const TrainingConfig& config, RandomUse use, uint64_t number) {
  return derive_key(derive_key(config.seed, static_cast<uint64_t>(use)), number);
}

const std::map<std::string, TrainingConfig>& model_presets() {
  static const std::map<std::string, TrainingConfig> kPresets = {
      {"tiny",
       {.model = {.layers = 2, .hidden = 64, .heads = 2},
        .batch = 4,
        .sequence = 16,
        .learning_rate = 1e-2}},
      {"base",
       {.model = {.layers = 12, .hidden = 768, .heads = 12},
        .batch = 8,
        .sequence = 128,
        .learning_rate = 2e-4}},
      {"large",
       {.model = {.layers = 24, .hidden = 1024, .heads = 16},
        .batch = 8,
        .sequence = 128,
        .learning_rate = 1e-4}}};
  return kPresets;
}

const std::map<std::string, Fault>& fault_names() {
  static const std::map<std::string, Fault> kNames = {
      {"unaligned-vocabulary", Fault::kUnalignedVocabulary},
      {"register-heavy-softmax", Fault::kRegisterHeavySoftmax},
      {"attention-copy", Fault::kAttentionCopy},
      {"pageable-weights", Fault::kPageableWeights},
      {"sync-per-layer", Fault::kSyncPerLayer},
      {"run-ahead", Fault::kRunAhead}};
  return kNames;
}

}  // namespace stepscope::runtime
