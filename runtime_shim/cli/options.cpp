#include "runtime_shim/cli/options.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/version.h"
#include "runtime_shim/backend.h"

namespace stepscope::runtime {
namespace {

constexpr int kMaxSteps = 1'000'000;

// What the user said, where the default depends on the model or needs converting.
struct Overrides {
  std::optional<int> batch;
  std::optional<int> sequence;
  std::optional<double> learning_rate;
  std::optional<double> dropout;
  std::optional<int64_t> seed;
  std::string fault;
  bool no_markers = false;
};

// Written so that NaN fails, which CLI::Range lets through.
CLI::Validator fraction_below_one() {
  const auto check = [](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= 0 && value < 1 ? "" : "must be at least 0 and below 1, not " + text;
  };
  return {check, ""};
}

void declare_options(CLI::App& app, TrainOptions& options, Overrides& overrides) {
  app.add_option("--backend", options.backend, "How the model is run (default: fused)")
      ->check(CLI::IsMember(backend_names()));
  app.add_option("--model", options.model, "BERT's size (default: tiny)")
      ->check(CLI::IsMember(model_presets()));
  app.add_option("--batch", overrides.batch, "Sequences in a step (default: 8, or 4 for tiny)")
      ->check(CLI::Range(1, kMaxTokensPerStep));
  app.add_option("--seq", overrides.sequence, "Tokens in a sequence (default: 128, or 16 for tiny)")
      ->check(CLI::Range(1, kMaxPositions));
  app.add_option("--steps", options.steps, "Steps to train (default: 16)")
      ->check(CLI::Range(1, kMaxSteps));
  app.add_option("--seed", overrides.seed, "For the weights, the text and dropout (default: 1)");
  app.add_option("--learning-rate", overrides.learning_rate,
                 "After four steps of warm-up (default: by model)")
      ->check(fraction_below_one());
  app.add_option("--dropout", overrides.dropout, "The share that is dropped (default: 0.1)")
      ->check(fraction_below_one());
  app.add_option("--inputs", options.inputs,
                 "Train on token ids and masks from a .npz or .npy file")
      ->type_name("FILE");
  app.add_option("--fault", overrides.fault, "Make the fused backend slow in one known way")
      ->check(CLI::IsMember(fault_names()));
  app.add_flag("--no-markers", overrides.no_markers, "Emit no NVTX ranges");
  app.add_flag("--json", options.json, "Print the results as JSON, after the last step");
  app.set_version_flag("--version", "stepscope-train " + std::string(version()));
  app.footer(
      "Examples:\n"
      "  stepscope-train --backend cpu\n"
      "  stepscope record -o fused.db -- stepscope-train --backend fused --model large");
}

TrainingConfig configure(const std::string& model, const Overrides& overrides) {
  TrainingConfig config = model_presets().at(model);
  config.batch = overrides.batch.value_or(config.batch);
  config.sequence = overrides.sequence.value_or(config.sequence);
  config.learning_rate = overrides.learning_rate.value_or(config.learning_rate);
  config.dropout = overrides.dropout.value_or(config.dropout);
  if (overrides.seed) config.seed = *overrides.seed;
  if (!overrides.fault.empty()) config.fault = fault_names().at(overrides.fault);
  config.markers = !overrides.no_markers;
  return config;
}

}  // namespace

std::optional<TrainOptions> parse_train_options(int argc, const char* const* argv) {
  CLI::App app("Trains BERT as a masked language model, as a subject for Stepscope to profile.",
               "stepscope-train");
  TrainOptions options;
  Overrides overrides;
  declare_options(app, options, overrides);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& failure) {
    throw Error(std::string(failure.what()) + " (see 'stepscope-train --help')");
  }
  options.config = configure(options.model, overrides);
  options.sequence_given = overrides.sequence.has_value();
  return options;
}

}  // namespace stepscope::runtime
