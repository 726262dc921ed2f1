#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "stats/difference.h"
#include "stats/student_t.h"

namespace stepscope::test {
namespace {

// Steps around `level`, each keeping `memory` of the last one's deviation.
Measured drifting_run(std::mt19937& engine, double level, double memory, size_t steps = 20) {
  std::normal_distribution<double> normal;
  std::vector<double> samples;
  double deviation = normal(engine);
  while (samples.size() < steps) {
    deviation = memory * deviation + std::sqrt(1 - memory * memory) * normal(engine);
    samples.push_back(level + deviation);
  }
  return measure(std::move(samples), Centre::kMedian);
}

double share_of_false_rises(size_t runs, double memory, double run_to_run, double floor) {
  constexpr int kTrials = 2000;
  std::mt19937 engine(5);
  std::normal_distribution<double> normal;
  int alarms = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Measured> all;
    while (all.size() < 2 * runs)
      all.push_back(drifting_run(engine, run_to_run * normal(engine), memory));
    const Difference difference = difference_of(std::span(all).first(runs),
                                                std::span(all).last(runs), {.noise_floor = floor});
    alarms += difference.is_clear() && difference.delta > 0 ? 1 : 0;
  }
  return static_cast<double>(alarms) / kTrials;
}

TEST(Statistics, GivesTheQuantilesOfTheTables) {
  EXPECT_NEAR(two_sided_t(0.05, 4), 2.776, 1e-3);
  EXPECT_NEAR(two_sided_t(0.01, INFINITY), 2.576, 1e-3);
}

TEST(Statistics, WorksOutTheBootstrapOfAMedian) {
  // Of the 27 resamples of three values, 7 have the least as their median and 7 the greatest.
  const std::vector<double> samples{9, 10, 11};
  EXPECT_NEAR(resampled(samples, Centre::kMedian).variance, 14.0 / 27, 0.01);
  EXPECT_DOUBLE_EQ(resampled(samples, Centre::kMean).variance, 1.0 / 3);
}

TEST(Statistics, WithoutNoiseTheIntervalIsTheFloor) {
  const std::vector<Measured> base{measure({100, 100, 100}, Centre::kMedian)};
  const std::vector<Measured> candidate{measure({104, 104, 104}, Centre::kMedian)};
  const Difference difference = difference_of(base, candidate, {.noise_floor = 5});
  EXPECT_EQ(difference.delta, 4);
  EXPECT_NEAR(difference.margin, 5, 1e-3);
  EXPECT_FALSE(difference.is_clear());
  EXPECT_GT(difference.detectable(0), 5);
}

TEST(Statistics, MoreRunsNarrowTheInterval) {
  const std::vector<Measured> runs(6, measure({100, 100, 100}, Centre::kMedian));
  const double of_one =
      difference_of(std::span(runs).first(1), std::span(runs).first(1), {.noise_floor = 5}).margin;
  EXPECT_LT(difference_of(runs, runs, {.noise_floor = 5}).margin, of_one / 2);
}

TEST(Statistics, KeepsFalseAlarmsRare) {
  EXPECT_LE(share_of_false_rises(1, 0, 0, 0), 0.01) << "independent steps";
  EXPECT_LE(share_of_false_rises(1, 0.5, 0, 0), 0.015) << "steps that resemble their neighbours";
  EXPECT_LE(share_of_false_rises(1, 0, 3, 3 * 3.65), 0.01) << "a floor that is just right";
  EXPECT_LE(share_of_false_rises(5, 0, 3, 3), 0.02) << "runs that differ far more than assumed";
}

TEST(Statistics, TakesStepsInPairsOnlyIfTheyMoveTogether) {
  const std::vector<double> lengths{40, 90, 55, 130, 70, 100, 45, 120};
  std::vector<double> slower = lengths;
  for (double& sample : slower) sample += 3;
  const std::vector<Measured> base{measure(lengths, Centre::kMedian)};
  const Difference same_input =
      difference_of(base, std::vector{measure(slower, Centre::kMedian)}, {});
  EXPECT_TRUE(same_input.paired && same_input.is_clear());
  EXPECT_EQ(same_input.delta, 3);

  std::ranges::sort(slower);
  const Difference other_input =
      difference_of(base, std::vector{measure(slower, Centre::kMedian)}, {});
  EXPECT_FALSE(other_input.paired || other_input.is_clear());
}

}  // namespace
}  // namespace stepscope::test
