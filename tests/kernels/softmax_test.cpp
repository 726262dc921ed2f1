#include <limits>

#include "base/error.h"
#include "kernels/attention_softmax.h"
#include "kernels/log_softmax.h"
#include "twin.h"

namespace stepscope::runtime {
namespace {

// Odd lengths start their rows at every alignment.
constexpr Size kLongRowSizes[] = {{9, 1}, {9, 5}, {9, 1001}, {5, 30522}, {9, 30521}, {2, 32768}};
// The larger would overflow an exponential that is not shifted.
constexpr double kLogitDeviations[] = {2, 3000};

TEST_F(KernelTest, LogSoftmax) {
  for (const Size size : kLongRowSizes) {
    for (const double deviation : kLogitDeviations) {
      for (const bool wide : {false, true}) {
        SCOPED_TRACE(size.label() << ", deviation " << deviation << ", wide " << wide);
        Twin<Half> input(random_values(size.count(), deviation));
        Twin<Half> output(poison(size.count()));
        Twin<float> wide_output(poison(size.count()));
        run_both([&]<typename Side>(Side side) {
          return LogSoftmax<On<Side, Half>>{input(side), output(side),
                                            wide ? wide_output(side) : nullptr, size.rows,
                                            size.columns};
        });
        EXPECT_TRUE(output.matches());
        EXPECT_TRUE(!wide || wide_output.matches(1e-6));
      }
    }
  }
}

TEST_F(KernelTest, LogSoftmaxRefusesLongerRows) {
  EXPECT_THROW(launch(LogSoftmax<Half>{.rows = 1, .columns = kLogSoftmaxMaxColumns + 1}, nullptr),
               Error);
}

void check_cross_entropy(Size size, int padding, double deviation,
                         void (*kernel)(const CrossEntropy<Bf16>&, Stream)) {
  SCOPED_TRACE(size.label() << ", padding " << padding << ", deviation " << deviation);
  const int stride = size.columns + padding;
  const int32_t kinds[] = {size.columns - 1, -1, 0, size.columns / 2};
  std::vector<int32_t> chosen(size.rows);
  for (int row = 0; row < size.rows; ++row) chosen[row] = kinds[row % 4];
  Shared<int32_t> labels(chosen);
  Shared state(std::vector{StepState{.loss_weight = 0.125F}});
  Twin<Bf16> logits(random_values(static_cast<size_t>(size.rows) * stride, deviation));
  Twin<float> losses(poison(size.rows));
  const auto build = [&]<typename Side>(Side side) {
    return CrossEntropy<On<Side, Bf16>>{logits(side), labels(side), state(side), losses(side),
                                        size.rows,    size.columns, stride};
  };
  compute(build(OnHost{}));
  kernel(build(OnDevice{}), nullptr);
  EXPECT_TRUE(logits.matches());
  EXPECT_TRUE(losses.matches());
}

TEST_F(KernelTest, CrossEntropy) {
  for (const Size size : kLongRowSizes) {
    for (const double deviation : kLogitDeviations) {
      for (const int padding : {0, 6}) {
        check_cross_entropy(size, padding, deviation, launch);
        check_cross_entropy(size, padding, deviation, launch_register_heavy);
      }
    }
  }
}

// Three sequences: one whole, one half masked, and one masked throughout.
constexpr int kRowsPerSequence = 13;
constexpr int kKeyCounts[] = {1, 7, 16, 100, 128, 132, 511, 512};

std::vector<float> key_biases(int keys) {
  std::vector<float> biases(3 * keys, -std::numeric_limits<float>::infinity());
  std::fill_n(biases.begin(), keys + (keys + 1) / 2, 0.0F);
  return biases;
}

template <typename T, typename Probability>
struct AttentionTwins {
  AttentionTwins(int keys, double deviation)
      : size{3 * kRowsPerSequence, keys},
        bias(key_biases(keys)),
        scores(random_values(size.count(), deviation)) {}

  template <typename Side>
  AttentionSoftmax<On<Side, T>, On<Side, Probability>> operator()(Side side) {
    return {scores(side),  bias(side),   probabilities(side), output(side),
            size.rows,     size.columns, kRowsPerSequence,    0.125F,
            dropout(side), kept(side)};
  }

  void check_forward() {
    compute((*this)(OnHost{}));
    launch((*this)(OnDevice{}), nullptr);
    EXPECT_TRUE(probabilities.matches());
    EXPECT_TRUE(output.matches());
    EXPECT_TRUE(kept.download() == kept.host());
  }

  Size size;
  Shared<float> bias;
  Twin<T> scores;
  Twin<Probability> probabilities{poison(size.count())};
  Twin<T> output{poison(size.count())};
  Shared<uint8_t> kept{std::vector<uint8_t>(size.count(), 2)};
  TwinDropout dropout;
};

TEST_F(KernelTest, AttentionSoftmaxInHalfWithFloatProbabilities) {
  for (const int keys : kKeyCounts) {
    for (const double deviation : {16.0, 10000.0}) {
      SCOPED_TRACE(testing::Message() << keys << " keys, deviation " << deviation);
      AttentionTwins<Half, float>(keys, deviation).check_forward();
    }
  }
}

TEST_F(KernelTest, AttentionSoftmaxBothWays) {
  for (const int keys : kKeyCounts) {
    for (const double deviation : {16.0, 1e6}) {
      SCOPED_TRACE(testing::Message() << keys << " keys, deviation " << deviation);
      AttentionTwins<Bf16, Bf16> forward(keys, deviation);
      forward.check_forward();
      forward.probabilities.adopt_device_values();
      // A saturated row's gradient is a difference of equal numbers, which has no scale of its own.
      if (deviation > 100 || keys == 1) continue;
      Twin<Bf16> gradient(random_values(forward.size.count()));
      run_both([&]<typename Side>(Side side) {
        return AttentionSoftmaxBackward<On<Side, Bf16>>{forward(side), gradient(side)};
      });
      EXPECT_TRUE(gradient.matches());
    }
  }
}

}  // namespace
}  // namespace stepscope::runtime
