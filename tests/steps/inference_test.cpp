#include <gmock/gmock.h>

#include <random>

#include "steps/made_up_job.h"
#include "steps/step_checks.h"

namespace stepscope::test {
namespace {

// The job's own markers are the right answer.
void expect_marked_steps_inferred(MadeUpJob& job) {
  const Trace trace = job.finish();
  const Steps inferred = inferred_steps(trace);
  EXPECT_EQ(inferred.source, StepSource::kInferred);
  EXPECT_EQ(kernels_per_step(trace, inferred), kernels_per_step(trace, find_steps(trace)));
}

void expect_no_steps(MadeUpJob& job) {
  const Steps steps = inferred_steps(job.finish());
  EXPECT_EQ(steps.source, StepSource::kNone);
  EXPECT_TRUE(steps.items.empty()) << steps.explanation;
}

TEST(Inference, FindsThreeStepsAfterALongStartUp) {
  MadeUpJob job;
  job.start_up();
  job.autotune();
  for (int step = 0; step < 3; ++step) job.train_step();
  const Trace trace = job.finish();
  const Steps inferred = inferred_steps(trace);
  const Steps marked = find_steps(trace);
  ASSERT_EQ(inferred.items.size(), 3U);
  for (size_t step = 0; step < 3; ++step) {
    EXPECT_EQ(inferred.items[step].work, marked.items[step].work);
    EXPECT_EQ(inferred.items[step].start_ns, marked.items[step].start_ns);
    EXPECT_EQ(inferred.items[step].end_ns, marked.items[step].end_ns);
  }
  EXPECT_EQ(inferred.startup.work, marked.startup.work);
  EXPECT_THAT(inferred.explanation, testing::HasSubstr("high confidence"));
}

TEST(Inference, ADecodedTokenIsAStepAndARequestIsNot) {
  for (const int extra_tokens : {0, 3}) {
    MadeUpJob job;
    for (int request = 0; request < 4; ++request) {
      for (int token = 0; token < 10 + request * extra_tokens; ++token) {
        job.push("step");
        if (token == 0) job.upload();
        job.input_size = token == 0 ? 512 : 1;
        job.forward();
        job.read_result();
        job.pop();
      }
    }
    expect_marked_steps_inferred(job);
  }
}

TEST(Inference, AFirstStepWithAnotherOptimizerKernelAndAutotuningIsStillAStep) {
  MadeUpJob job;
  job.start_up();
  job.push("step");
  job.upload();
  job.forward();
  job.autotune();
  job.backward();
  job.kernel("set_up_state", kMicrosecond);
  job.read_result();
  job.pop();
  for (int step = 0; step < 6; ++step) job.train_step();
  expect_marked_steps_inferred(job);
}

TEST(Inference, ALossReadInEachMicroBatchDoesNotMoveTheBoundary) {
  MadeUpJob job;
  for (int step = 0; step < 8; ++step) {
    job.push("step");
    for (int batch = 0; batch < 4; ++batch) {
      job.forward();
      job.backward();
      job.read_result();
    }
    job.update();
    job.pop();
  }
  expect_marked_steps_inferred(job);
}

TEST(Inference, ALayerThatSyncsIsStillALayer) {
  MadeUpJob job;
  job.syncs_each_layer = true;
  job.layers = 24;
  for (int step = 0; step < 5; ++step) {
    job.push("step");
    job.upload();
    job.forward();
    job.read_result();
    job.pop();
  }
  expect_marked_steps_inferred(job);
}

TEST(Inference, ALoopInsideAGraphIsLayers) {
  std::vector<std::pair<std::string_view, int64_t>> nodes;
  for (int layer = 0; layer < 12; ++layer) {
    for (const char* name : {"a", "b", "c"}) nodes.emplace_back(name, kMicrosecond);
  }
  MadeUpJob once;
  once.graph(nodes);
  expect_no_steps(once);

  MadeUpJob replayed;
  for (int step = 0; step < 5; ++step) {
    replayed.push("step");
    replayed.graph(nodes);
    replayed.pop();
  }
  expect_marked_steps_inferred(replayed);
}

TEST(Inference, OnePassHasNoSteps) {
  for (const int layers : {3, 12, 48}) {
    MadeUpJob forward;
    forward.layers = layers;
    forward.start_up();
    forward.forward();
    forward.read_result();
    expect_no_steps(forward);

    MadeUpJob training;
    training.layers = layers;
    training.train_step();
    expect_no_steps(training);
  }
}

TEST(Inference, ABurstOfOneKernelAndRandomKernelsHaveNoSteps) {
  MadeUpJob burst;
  for (int launch = 0; launch < 500; ++launch) burst.kernel("k", kMicrosecond);
  burst.sync();
  expect_no_steps(burst);

  for (const unsigned names : {5U, 50U, 500U}) {
    std::mt19937 random(names);
    MadeUpJob noise;
    for (int launch = 0; launch < 3000; ++launch)
      noise.kernel(std::to_string(random() % names), kMicrosecond);
    expect_no_steps(noise);
  }
}

TEST(Inference, StepsThatTheTraceCutsArePartial) {
  MadeUpJob job;
  job.backward();
  job.update();
  job.read_result();
  for (int step = 0; step < 4; ++step) job.train_step();
  job.upload();
  job.forward();
  job.backward();
  const std::string letters = phase_letters(inferred_steps(job.finish()));
  EXPECT_EQ(letters, "pssssp");
}

TEST(Inference, OneKernelThatComesEveryFewStepsIsNoOptimizer) {
  MadeUpJob job;
  for (int step = 1; step <= 43; ++step) {
    job.push("step");
    job.upload();
    job.forward();
    job.backward();
    job.update();
    if (step % 10 == 0) job.kernel("logged_norm", 60 * kMicrosecond);
    job.read_result();
    job.pop();
  }
  expect_marked_steps_inferred(job);
}

// Any mix of accumulation, evaluation, logging, changing input sizes and a host that runs ahead.
TEST(Inference, FindsTheStepsOfRandomTrainingJobs) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](int low, int high) {
      return low + static_cast<int>(random() % (high - low + 1));
    };
    MadeUpJob job;
    job.layers = between(3, 8);
    job.micro_batches = between(0, 2) == 0 ? between(2, 5) : 1;
    job.talks_to_host = between(0, 3) > 0;
    const int input_sizes = between(0, 2) == 0 ? between(2, 5) : 1;
    const int evaluate_every = between(0, 2) == 0 ? between(4, 6) : 1000;
    const int log_every = between(0, 2) == 0 ? between(3, 5) : 1000;
    // Sizes and micro-batches together need a few more steps, unless names give a hint.
    const int steps = between(input_sizes > 1 && job.micro_batches > 1 ? 6 : 3, 16);
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ": " << steps << " steps of " << job.micro_batches << ", "
                 << input_sizes << " sizes, evaluating every " << evaluate_every
                 << ", logging every " << log_every << ", copies " << job.talks_to_host);
    if (between(0, 1) == 0) job.start_up();
    for (int step = 1; step <= steps; ++step) {
      job.input_size = seed % 2 == 0 ? step % input_sizes : between(1, input_sizes);
      job.train_step();
      if (step % log_every == 0) job.read_result();
      for (int batch = 0; batch < 3 && step % evaluate_every == 0; ++batch) {
        if (job.talks_to_host) job.upload();
        job.forward();
        job.kernel("score", kMicrosecond);
        job.read_result();
      }
    }
    expect_marked_steps_inferred(job);
  }
}

}  // namespace
}  // namespace stepscope::test
