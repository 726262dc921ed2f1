#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"
#include "runtime_shim/cli/output.h"
#include "runtime_shim/inputs/token_file.h"
#include "runtime_shim/training.h"

namespace stepscope::runtime {
namespace {

constexpr int kExitUnusable = 2;

// A file also sets the length of the sequences.
Corpus open_corpus(TrainOptions& options) {
  if (!options.inputs) return synthetic_corpus(options.config);
  const std::vector<std::vector<Token>> sequences = read_token_file(*options.inputs);
  const auto length = static_cast<int>(sequences.front().size());
  if (options.sequence_given && options.config.sequence != length) {
    throw Error(*options.inputs, "its sequences have " + count_of(length, "token") +
                                     ", but --seq is " + std::to_string(options.config.sequence));
  }
  options.config.sequence = length;
  return [sequences](uint64_t number) { return sequences[number % sequences.size()]; };
}

void run_training(TrainOptions options) {
  const Corpus corpus = open_corpus(options);
  const TrainingConfig& config = options.config;
  if (config.tokens() > kMaxTokensPerStep) {
    throw Error("a step can have at most " + count_of(kMaxTokensPerStep, "token") +
                ", and this batch and sequence length give " + format_count(config.tokens()));
  }
  const std::unique_ptr<Backend> backend = make_backend(options.backend, config);
  TrainOutput output(options, *backend);
  train(*backend, config, corpus, options.steps, [&](const StepResult& step) { output.add(step); });
  output.finish();
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw Error("cannot write the results: " + errno_text(errno));
}

int refuse(const char* message) {
  std::fprintf(stderr, "stepscope-train: %s\n", terminal_text(message).c_str());
  return kExitUnusable;
}

}  // namespace
}  // namespace stepscope::runtime

int main(int argc, char** argv) {
  using namespace stepscope::runtime;
  try {
    if (const auto options = parse_train_options(argc, argv)) run_training(*options);
    return 0;
  } catch (const std::bad_alloc&) {
    return refuse("out of memory");
  } catch (const std::exception& failure) {
    return refuse(failure.what());
  }
}
