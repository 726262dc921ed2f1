#include "runtime_shim/cpu_backend.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "training_runs.h"

namespace stepscope::runtime {
namespace {

const TrainingConfig kSmallest = {
    .model = {.layers = 2, .hidden = 12, .heads = 3, .vocabulary = 211}, .batch = 3, .sequence = 9};

double loss_at(CpuBackend& backend, const StepInput& input) {
  backend.start_step(input);
  return backend.finish_step().loss;
}

// Along a random direction in each tensor, so that every element of every gradient takes part.
TEST(CpuBackend, GradientsMatchFiniteDifferences) {
  CpuBackend backend(kSmallest);
  const Plan<double>& plan = backend.plan();
  const auto shift = [&](const Parameter& parameter, const std::vector<double>& direction,
                         double by) {
    for (size_t i = 0; i < parameter.count; ++i)
      plan.working[parameter.offset + i] = plan.weights[parameter.offset + i] += by * direction[i];
  };
  uint64_t draws = 0;
  const auto random_direction = [&](const Parameter& parameter) {
    std::vector<double> direction(parameter.count);
    for (double& value : direction) value = random_bits(derive_key(7, draws++), 0) * 0x1p-31 - 1;
    return direction;
  };
  // Away from the first weights, at which attention is flat and every bias zero.
  for (const Parameter& parameter : plan.parameters.all)
    shift(parameter, random_direction(parameter), 0.3);

  const StepInput input = make_step_input(kSmallest, synthetic_corpus(kSmallest), 0);
  constexpr double kStep = 1e-6;
  for (const Parameter& parameter : plan.parameters.all) {
    const std::vector<double> direction = random_direction(parameter);
    loss_at(backend, input);
    const std::vector<double> gradient = backend.read_gradient(parameter);
    const double slope =
        std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
    shift(parameter, direction, kStep);
    const double above = loss_at(backend, input);
    shift(parameter, direction, -2 * kStep);
    const double below = loss_at(backend, input);
    EXPECT_GT(std::abs(slope), 1e-5) << parameter.name;
    EXPECT_NEAR((above - below) / (2 * kStep), slope, 1e-8 + 1e-4 * std::abs(slope))
        << parameter.name;
  }
}

TEST(CpuBackend, MaskedTokensDoNotAffectTheLoss) {
  const auto loss_with = [](int32_t padding, bool attended) {
    const Corpus corpus = [&](uint64_t /*number*/) {
      std::vector<Token> tokens(kSmallest.sequence, {.word = 150, .attended = true});
      tokens.back() = {.word = padding, .attended = attended};
      return tokens;
    };
    CpuBackend backend(kSmallest);
    return loss_at(backend, make_step_input(kSmallest, corpus, 0));
  };
  EXPECT_EQ(loss_with(kClassToken, false), loss_with(kSeparatorToken, false));
  EXPECT_NE(loss_with(kClassToken, true), loss_with(kSeparatorToken, true));
}

TEST(CpuBackend, TheSeedDecidesTheRun) {
  TrainingConfig other = kSmallest;
  other.seed = 2;
  EXPECT_EQ(losses_of("cpu", kSmallest, 3), losses_of("cpu", kSmallest, 3));
  EXPECT_NE(losses_of("cpu", kSmallest, 3), losses_of("cpu", other, 3));
}

TEST(AdamWReference, FirstStepMovesByTheLearningRateAndTheDecay) {
  double weights[] = {2, 2};
  const double gradients[] = {0.5, -30};
  double means[2] = {};
  double squares[2] = {};
  double working[2] = {};
  const StepState state{.learning_rate = 0.1F, .mean_correction = 10, .square_correction = 1000};
  compute(AdamW<double>{weights, gradients, means, squares, working, 2, 0.01F, &state});
  EXPECT_NEAR(weights[0], 2 - 0.1 - 0.002, 1e-5);
  EXPECT_NEAR(weights[1], 2 + 0.1 - 0.002, 1e-5);
  EXPECT_EQ(working[0], weights[0]);
}

// Independent masks at a rate of 0.1 drop the same element 1% of the time.
TEST(DropoutMask, HasItsRateAndIsIndependentOfStepSiteAndNeighbour) {
  const StepState steps[] = {{derive_key(1, 0)}, {derive_key(1, 1)}};
  const DropoutMask mask(DropoutSite::make(&steps[0], derive_key(2, 0), 0.1));
  const auto share_dropped_by_both = [&](const DropoutMask& other, size_t distance) {
    constexpr size_t kCount = 200'000;
    double count = 0;
    for (size_t i = 0; i < kCount; ++i)
      count += mask.factor(i) + other.factor(i + distance) == 0 ? 1 : 0;
    return count / kCount;
  };
  EXPECT_NEAR(share_dropped_by_both(mask, 0), 0.1, 0.003);
  for (const size_t distance : {1, 2, 128, 1024})
    EXPECT_NEAR(share_dropped_by_both(mask, distance), 0.01, 0.001);
  for (const DropoutSite site : {DropoutSite::make(&steps[1], derive_key(2, 0), 0.1),
                                 DropoutSite::make(&steps[0], derive_key(2, 1), 0.1)}) {
    EXPECT_NEAR(share_dropped_by_both(DropoutMask(site), 0), 0.01, 0.001);
  }
}

// Hugging Face's BertForMaskedLM has as many.
TEST(BertParameters, CountIsThatOfThePublishedModels) {
  EXPECT_EQ(BertParameters(model_presets().at("base").model, 30528).count(), 109'514'298);
  EXPECT_EQ(BertParameters(model_presets().at("large").model, 30528).count(), 335'174'458);
}

std::vector<std::string> names_of(const std::vector<Stage<double>>& stages) {
  std::vector<std::string> names(stages.size());
  std::ranges::transform(stages, names.begin(), &Stage<double>::name);
  return names;
}

TEST(Plan, NamesPhasesLayersAndOperationsForTheMarkers) {
  const CpuBackend backend(kSmallest);
  const std::vector<Stage<double>>& phases = backend.plan().phases;
  using Names = std::vector<std::string>;
  ASSERT_EQ(names_of(phases), (Names{"forward", "backward", "optimizer"}));
  ASSERT_EQ(names_of(phases[0].stages), (Names{"embeddings", "layer 0", "layer 1", "head"}));
  const std::vector<Stage<double>>& layer = phases[0].stages[1].stages;
  EXPECT_EQ(layer.front().name, "qkv [flops=23328 mnk=27x36x12]");
  EXPECT_EQ(layer.back().name, "output_layer_norm [bytes=10368]");
}

}  // namespace
}  // namespace stepscope::runtime
