#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime_shim/marker.h"
#include "runtime_shim/operation.h"
#include "runtime_shim/parameters.h"

namespace stepscope::runtime {

// A named part of a step: one operation, or a list of smaller stages.
template <typename T>
struct Stage {
  void add(const std::string& operation_name, const Operation<T>& added) {
    stages.push_back({.name = operation_name + " " + cost_annotation(added), .operation = added});
  }

  std::string name;
  std::optional<Operation<T>> operation;
  std::vector<Stage> stages;
  bool is_layer = false;
};

// A training step as a compiler would hand it over: fixed operations on fixed buffers.
template <typename T>
struct Plan {
  BertParameters parameters;
  std::vector<Initialize<T>> initializers;  // To run once, before the first step.
  std::vector<Stage<T>> phases;             // forward, backward, optimizer

  void* input = nullptr;       // Receives a step's input, laid out as InputLayout says.
  Wide<T>* losses = nullptr;   // One a token. Their sum is the step's loss.
  Wide<T>* weights = nullptr;  // This and the next two are laid out as `parameters` says.
  Wide<T>* gradients = nullptr;
  T* working = nullptr;  // The weights in the activations' precision.
};

// Calls `run` on each operation in order, and `after_layer` at the end of each encoder layer.
template <typename T, typename Run, typename AfterLayer>
void run_stages(const std::vector<Stage<T>>& stages, bool markers, const Run& run,
                const AfterLayer& after_layer) {
  for (const Stage<T>& stage : stages) {
    const Marker marker(markers, stage.name.c_str());
    if (stage.operation) run(*stage.operation);
    run_stages(stage.stages, markers, run, after_layer);
    if (stage.is_layer) after_layer();
  }
}

// Returns zeroed memory, aligned to 16 bytes or more, that outlives the plan.
using Allocate = std::function<void*(size_t bytes)>;

// BERT's masked-LM training step. The vocabulary is padded to a multiple of `vocabulary_multiple`.
template <typename T>
Plan<T> plan_bert(const TrainingConfig& config, int vocabulary_multiple, const Allocate& allocate);

}  // namespace stepscope::runtime
