#pragma once

#include <filesystem>
#include <optional>

#include "runtime_shim/config.h"

namespace stepscope::runtime {

struct TrainOptions {
  std::string backend = "fused";
  std::string model = "tiny";
  TrainingConfig config;
  bool sequence_given = false;
  int64_t steps = 16;
  std::optional<std::filesystem::path> inputs;
  bool json = false;
};

// Nothing if it printed the help or the version. Throws Error for bad usage.
std::optional<TrainOptions> parse_train_options(int argc, const char* const* argv);

}  // namespace stepscope::runtime
