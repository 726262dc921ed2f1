#include <fmt/format.h>

#include <cmath>

#include "runtime_shim/gpu/gpu_backend.h"
#include "training_runs.h"

namespace stepscope::runtime {
namespace {

// bf16 keeps 8 bits, so each rounding of an activation or a weight is off by up to 0.4%.
constexpr double kLossTolerance = 0.001;
constexpr double kGradientTolerance = 0.02;
// Over a whole run, in which Adam magnifies the errors of small gradients.
constexpr double kTrainingTolerance = 0.01;

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto problem = why_no_gpu()) GTEST_SKIP() << *problem;
  }
};

class EachGpuBackend : public GpuTest, public testing::WithParamInterface<std::string> {};

double relative_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return std::sqrt(error / size);
}

// With a learning rate of zero, the second step has the first one's weights, and shows whether
// gradients are cleared and masks drawn afresh.
void expect_gradients_of_cpu(const std::string& name, TrainingConfig config) {
  config.learning_rate = 0;
  TrainingConfig healthy = config;
  healthy.fault = Fault::kNone;
  const auto cpu = make_backend("cpu", healthy);
  const auto gpu = make_backend(name, config);
  const double loss_error = relative_error(losses_of(*gpu, config, 2), losses_of(*cpu, healthy, 2));
  EXPECT_LT(loss_error, kLossTolerance);
  double worst = 0;
  for (size_t index = 0; index < cpu->parameters().all.size(); ++index) {
    const Parameter& parameter = cpu->parameters().all[index];
    const double error = relative_error(gpu->read_gradient(gpu->parameters().all[index]),
                                        cpu->read_gradient(parameter));
    EXPECT_LT(error, kGradientTolerance) << parameter.name;
    worst = std::max(worst, error);
  }
  fmt::print("{}: relative error {:.2g} in the loss, at most {:.2g} in a gradient\n", name,
             loss_error, worst);
}

void expect_same_training(const std::vector<double>& actual, const std::vector<double>& expected) {
  double worst = 0;
  for (size_t step = 0; step < expected.size(); ++step) {
    EXPECT_NEAR(actual[step] / expected[step], 1, kTrainingTolerance) << "step " << step;
    worst = std::max(worst, std::abs(actual[step] / expected[step] - 1));
  }
  fmt::print("relative error at most {:.2g} in a step's loss\n", worst);
}

TEST_P(EachGpuBackend, MatchesCpuInLossAndGradients) {
  expect_gradients_of_cpu(GetParam(), model_presets().at("tiny"));
}

TEST_P(EachGpuBackend, MatchesCpuAtOddSizes) {
  TrainingConfig config = model_presets().at("tiny");
  config.batch = 3;
  config.sequence = 13;
  expect_gradients_of_cpu(GetParam(), config);
}

TEST_P(EachGpuBackend, MatchesCpuAtTheWidthOfLarge) {
  TrainingConfig config = model_presets().at("large");
  config.model.layers = 1;
  config.model.vocabulary = 1002;
  config.batch = 1;
  expect_gradients_of_cpu(GetParam(), config);
}

TEST_P(EachGpuBackend, TrainsTinyAsCpuDoes) {
  const TrainingConfig& config = model_presets().at("tiny");
  expect_same_training(losses_of(GetParam(), config, 12), losses_of("cpu", config, 12));
}

TEST_P(EachGpuBackend, TrainsLargeWithAFallingLoss) {
  const std::vector<double> losses = losses_of(GetParam(), model_presets().at("large"), 16);
  EXPECT_NEAR(losses.front(), std::log(kVocabulary), 0.5);
  EXPECT_LT(losses.back(), 0.8 * losses.front());
}

TEST_P(EachGpuBackend, IsCleanUnderComputeSanitizer) {
  if (!find_on_path("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not on PATH";
  const ProcessResult result =
      run_process({"compute-sanitizer", "--error-exitcode", "1", train_program(), "--backend",
                   GetParam(), "--steps", "2"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

INSTANTIATE_TEST_SUITE_P(Runtime, EachGpuBackend, testing::Values("unfused", "fused", "graph"),
                         [](const auto& each) { return each.param; });

TEST_F(GpuTest, GraphTrainsLargeAsFusedDoes) {
  const TrainingConfig& config = model_presets().at("large");
  expect_same_training(losses_of("graph", config, 16), losses_of("fused", config, 16));
}

TEST_F(GpuTest, FaultsChangeNoResult) {
  TrainingConfig config = model_presets().at("tiny");
  const std::vector<double> healthy = losses_of("fused", config, 8);
  for (const auto& [name, fault] : fault_names()) {
    SCOPED_TRACE(name);
    config.fault = fault;
    expect_same_training(losses_of("fused", config, 8), healthy);
  }
}

TEST_F(GpuTest, KernelsAreCleanUnderComputeSanitizer) {
  if (!find_on_path("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not on PATH";
  for (const char* tool : {"memcheck", "racecheck"}) {
    const ProcessResult result =
        run_process({"compute-sanitizer", "--tool", tool, "--error-exitcode", "1",
                     test::built_path("tests/bin/kernels_tests"), "--gtest_filter=-*Products*"});
    EXPECT_EQ(result.status, 0) << tool << "\n" << result.out << result.err;
  }
}

}  // namespace
}  // namespace stepscope::runtime
