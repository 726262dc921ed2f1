#pragma once

#include "runtime_shim/backend.h"

namespace stepscope::runtime {

// Trains for `steps` steps, each inside a marker named "step". Calls `on_result` for each in order,
// between steps.
void train(Backend& backend, const TrainingConfig& config, const Corpus& corpus, int64_t steps,
           const std::function<void(const StepResult&)>& on_result);

}  // namespace stepscope::runtime
