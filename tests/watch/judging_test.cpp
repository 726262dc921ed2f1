// Made-up events and step times, whose right answers are known.

#include <gmock/gmock.h>

#include <random>

#include "import/open_run.h"
#include "steps/steps.h"
#include "support/paths.h"
#include "watch/live/capturer.h"
#include "watch/live/step_finder.h"
#include "watch/live/step_judge.h"
#include "watch/report/step_history.h"

namespace stepscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double kUsualNs = 150e6;

class JudgedJob {
 public:
  JudgedJob(int seed, double scatter) : random_(seed), noise_(0, scatter) {}

  // Returns the steps, from 1, at which there were alarms of that kind.
  std::vector<int> run(int steps, double factor, Alarm::Kind kind = Alarm::Kind::kSlow,
                       WatchedStep row = {.launches = 100}) {
    std::vector<int> alarms;
    for (int step = 1; step <= steps; ++step) {
      row.total_ns = std::llround(kUsualNs * factor * std::exp(noise_(random_)));
      const std::optional<Alarm> alarm = judge.add(row);
      if (alarm && alarm->kind == kind) alarms.push_back(step);
    }
    return alarms;
  }

  StepJudge judge;

 private:
  std::mt19937 random_;
  std::normal_distribution<double> noise_;
};

TEST(StepJudge, CatchesATenthWithinAHundredStepsAndOnlyOnce) {
  for (int seed = 0; seed < 20; ++seed) {
    JudgedJob job(seed, 0.001 + 0.003 * seed);
    EXPECT_THAT(job.run(300 + 7 * seed, 1), IsEmpty()) << seed;
    EXPECT_THAT(job.run(500, 1.1), ElementsAre(testing::Le(100))) << seed;
    EXPECT_TRUE(job.judge.is_slow());
    job.run(200, 1);
    EXPECT_FALSE(job.judge.is_slow()) << seed;
  }
}

TEST(StepJudge, IsQuietThroughALongNoisyRun) {
  EXPECT_LE(JudgedJob(1, 0.1).run(30'000, 1).size(), 1);
}

TEST(StepJudge, CatchesACreep) {
  JudgedJob job(1, 0.01);
  size_t alarms = 0;
  for (int hundred = 0; hundred < 90; ++hundred) alarms += job.run(100, 1 + 0.001 * hundred).size();
  EXPECT_EQ(alarms, 1);
}

TEST(StepJudge, BlamesNeitherABurstNorOurOwnTracingOnTheJob) {
  JudgedJob job(1, 0.01);
  job.run(200, 1);
  EXPECT_THAT(job.run(20, 1.8), IsEmpty());
  EXPECT_THAT(job.run(200, 1), IsEmpty());
  for (const uint16_t flags : {WatchedStep::kIsTraced, WatchedStep::kIsAttached})
    EXPECT_THAT(job.run(200, 1.3, Alarm::Kind::kSlow, {.flags = flags}), IsEmpty());
}

TEST(StepJudge, ReportsTheThirdStallButNoEvaluation) {
  JudgedJob job(1, 0.01);
  std::vector<size_t> alarms;
  for (int round = 0; round < 5; ++round) {
    job.run(50, 1);
    EXPECT_THAT(job.run(1, 30, Alarm::Kind::kStalls, {.launches = 3000}), IsEmpty());
    job.run(50, 1);
    alarms.push_back(job.run(1, 4, Alarm::Kind::kStalls).size());
  }
  EXPECT_THAT(alarms, ElementsAre(0, 0, 1, 0, 0));
  job.run(50, 1);
  job.run(200, 6);  // A new level is none.
  EXPECT_EQ(job.judge.stalls(), 5);
}

TEST(StepJudge, ASlowdownToAboutTwiceIsNoStall) {
  for (int seed = 0; seed < 20; ++seed) {
    JudgedJob job(seed, 0.03);
    job.run(200, 1);
    EXPECT_THAT(job.run(200, 1.9 + 0.01 * seed, Alarm::Kind::kStalls), IsEmpty()) << seed;
    EXPECT_EQ(job.judge.stalls(), 0) << seed;
    EXPECT_TRUE(job.judge.is_slow()) << seed;
  }
}

TEST(StepJudge, CountsTheSameStallsAsTheReport) {
  const auto step_of = [](double factor, uint32_t launches = 100, uint16_t flags = 0) {
    return WatchedStep{
        .total_ns = std::llround(factor * kUsualNs), .launches = launches, .flags = flags};
  };
  const auto stalls_around = [&](const WatchedStep& between) {
    std::vector steps(400, step_of(1));
    steps[200] = steps[202] = step_of(4);
    steps[201] = between;
    StepJudge judge;
    for (const WatchedStep& step : steps) judge.add(step);
    return std::array{judge.stalls(), step_history_of(steps).stalls};
  };
  EXPECT_THAT(stalls_around(step_of(1.1)), ElementsAre(2, 2));
  EXPECT_THAT(stalls_around(step_of(1.8)), ElementsAre(1, 1));
  EXPECT_THAT(stalls_around(step_of(30, 3000)), ElementsAre(1, 1));
  EXPECT_THAT(stalls_around(step_of(1, 100, WatchedStep::kIsTraced)), ElementsAre(1, 1));
}

TEST(StepJudge, LeavesAStallThatHasNotEndedToTheReport) {
  std::vector steps(400, WatchedStep{.total_ns = std::llround(kUsualNs)});
  steps.back().total_ns *= 4;
  StepJudge judge;
  for (const WatchedStep& step : steps) judge.add(step);
  EXPECT_EQ(judge.stalls(), 0);
  EXPECT_EQ(step_history_of(steps).stalls, 1);
}

TEST(Capturer, StillCapturesStallsAfterASlowSpellThatPassed) {
  const auto control = std::make_unique<ring::Control>();
  const WatchOptions options;
  Capturer capturer(*control, {}, options, {});
  capturer.note_alarm({Alarm::Kind::kStalls, kUsualNs, 4 * kUsualNs, 5, 5});
  capturer.note_alarm({Alarm::Kind::kSlow, kUsualNs, 1.1 * kUsualNs});
  ProcessStatus status;
  capturer.tend(status, StepJudge(), {}, 1);
  EXPECT_EQ(control->capture_wanted, 1);
}

TEST(StepFinder, AStepWithoutMarksIsUnfinishedIfTheOneBeforeIs) {
  using enum ring::Kind;
  StepFinder finder(0);
  uint64_t position = 0;
  for (const ring::Kind mark : {kStepMark, kStepMarkLeftOut}) {
    for (int step = 0; step < 100; ++step) {
      for (const ring::Kind kind : {kKernel, mark, kStepEnd}) {
        ++position;
        finder.add({static_cast<int64_t>(1000 * position), 1, kind, 0, 0}, position);
      }
    }
  }
  const std::vector<WatchedStep> steps = finder.take_steps(/*all=*/true);
  EXPECT_GT(steps.size(), 100);
  EXPECT_EQ(std::ranges::count_if(steps, &WatchedStep::is_steady), 0);
}

// Each event takes a microsecond, and the watcher looks after every hundredth.
class FoundSteps : public testing::Test {
 protected:
  void add(ring::Kind kind, uint64_t subject = 0) {
    ++events_;
    finder_.add({.time_ns = 1000 * events_, .subject = subject, .kind = kind, .stream = 0},
                events_);
    if (events_ % 100 != 0) return;
    finder_.infer([](const ring::Event& work) { return std::to_string(work.subject); }, false);
    std::ranges::copy(finder_.take_steps(false), std::back_inserter(steps));
  }

  void launch(std::initializer_list<uint64_t> kernels, int times = 1) {
    for (int time = 0; time < times; ++time) {
      for (const uint64_t kernel : kernels) add(ring::Kind::kKernel, kernel);
    }
  }

  // 200 events a step.
  void train(int count, uint64_t first_kernel = 1) {
    for (int step = 0; step < count; ++step) {
      add(ring::Kind::kUpload);
      launch({first_kernel, 2});
      launch({3, 4, 5, 4}, 24);
      launch({6, 7});
      launch({8, 9, 10, 9}, 24);
      launch({11});
      add(ring::Kind::kDownload);
      add(ring::Kind::kSync);
    }
  }

  std::vector<WatchedStep> steps;

 private:
  StepFinder finder_{0};
  int64_t events_ = 0;
};

TEST_F(FoundSteps, AreNeitherLayersNorTheLoadingOfWeightsNorAnEvaluation) {
  for (int tensor = 0; tensor < 150; ++tensor) {
    add(ring::Kind::kUpload);
    add(ring::Kind::kSync);
    launch({20, 21});
  }
  train(60);
  for (int batch = 0; batch < 100; ++batch) {
    launch({30, 31}, 10);
    launch({32});
    add(ring::Kind::kSync);
  }
  train(20);
  const auto loop = std::ranges::find_if(steps.rbegin(), steps.rend(), [](const WatchedStep& step) {
    return (step.flags & WatchedStep::kBeginsLoop) != 0;
  });
  ASSERT_NE(loop, steps.rend());
  std::map<int64_t, int> lengths;
  for (const WatchedStep& step : std::span(loop.base() - 1, steps.end())) ++lengths[step.total_ns];
  EXPECT_THAT(lengths,
              ElementsAre(testing::Pair(200'000, testing::Ge(70)), testing::Pair(2'400'000, 1)));
}

TEST_F(FoundSteps, GoOnWhenTheAnchorsKernelIsReplaced) {
  train(40);
  const size_t before = steps.size();
  train(20, /*first_kernel=*/12);
  EXPECT_GE(steps.size(), before + 18);
  for (const WatchedStep& step : std::span(steps).subspan(before)) {
    EXPECT_EQ(step.total_ns, 200'000);
    EXPECT_EQ(step.flags, 0);
  }
}

// The first step shows only a loop of layers, and then another.
TEST_F(FoundSteps, AreThoseOfARealBert) {
  const Trace trace = open_run(test::shared_path("traces/h200/nsys-bert-eager.sqlite.xz"));
  const Step step = find_steps(trace).items.back();
  for (int again = 0; again < 25; ++again) {
    for (const Index work : step.work) {
      if (trace.work[work].is_kernel()) launch({trace.config_of(trace.work[work]).name});
    }
    add(ring::Kind::kDownload);
    add(ring::Kind::kSync);
  }
  ASSERT_GE(steps.size(), 5);
  for (const WatchedStep& found : std::span(steps).last(5)) EXPECT_EQ(found.launches, 2502);
}

TEST_F(FoundSteps, FollowAJobThatGoesOnToOtherWork) {
  train(20);
  for (int token = 0; token < 600; ++token) {
    launch({30, 31}, 10);
    launch({32});
    add(ring::Kind::kSync);
  }
  EXPECT_EQ(steps.front().launches, 197);
  EXPECT_EQ(steps.back().launches, 21);
  EXPECT_EQ(steps.back().total_ns, 22'000);
}

}  // namespace
}  // namespace stepscope
