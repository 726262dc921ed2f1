// Simulates long runs from the step times of a real, healthy one, and counts the alarms of `watch`.
// usage: watch_alarms FOLDER    (the output of `stepscope watch`)

#include <fmt/format.h>
#include <sys/resource.h>

#include <random>

#include "base/error.h"
#include "base/temporary.h"
#include "stats/usual_range.h"
#include "watch/folder/watch_folder.h"
#include "watch/live/step_judge.h"

namespace stepscope {
namespace {

// Steps are drawn in runs of this many, which keeps the drift between neighbours.
constexpr size_t kStepsDrawnTogether = 50;
constexpr int kHealthyRuns = 20;
constexpr int kHealthySteps = 100'000;
constexpr int kPlantedRuns = 200;
constexpr int kStepsOfAWeek = 7 * 86'400 * 1000 / 150;

class SimulatedJob {
 public:
  SimulatedJob(const std::vector<WatchedStep>& real, int seed) : real_(real), random_(seed) {}

  WatchedStep next(double factor = 1) {
    if (drawn_++ % kStepsDrawnTogether == 0) at_ = random_();
    WatchedStep step = real_[at_++ % real_.size()];
    step.total_ns = std::llround(static_cast<double>(step.total_ns) * factor);
    return step;
  }

  std::optional<Alarm::Kind> run_step(double factor = 1) {
    const std::optional<Alarm> alarm = judge_.add(next(factor));
    return alarm && alarm->kind != Alarm::Kind::kHealthy ? std::optional(alarm->kind)
                                                         : std::nullopt;
  }

 private:
  const std::vector<WatchedStep>& real_;
  std::mt19937 random_;
  size_t drawn_ = 0;
  size_t at_ = 0;
  StepJudge judge_;
};

void count_false_alarms(const std::vector<WatchedStep>& real) {
  std::vector<int> alarms(kHealthyRuns);
  for (int run = 0; run < kHealthyRuns; ++run) {
    SimulatedJob job(real, run);
    for (int step = 0; step < kHealthySteps; ++step) alarms[run] += job.run_step() ? 1 : 0;
  }
  fmt::print("{} healthy runs of {} steps: {:.2f} alarms on average, and {} at most\n",
             kHealthyRuns, kHealthySteps, mean(alarms), std::ranges::max(alarms));
}

void time_detection(const std::vector<WatchedStep>& real, double factor) {
  std::vector<int> delays;
  for (int run = 0; run < kPlantedRuns; ++run) {
    SimulatedJob job(real, run);
    for (int step = 0; step < 2000 + run; ++step) job.run_step();
    int delay = 1;
    while (delay <= 2000 && job.run_step(factor) != Alarm::Kind::kSlow) ++delay;
    delays.push_back(delay);
  }
  const auto within = [&](int steps) {
    return std::ranges::count_if(delays, [&](int delay) { return delay <= steps; });
  };
  fmt::print(
      "{:+.0f}% planted in {} runs: {} caught within 100 steps and {} within 2000; median {}\n",
      100 * (factor - 1), kPlantedRuns, within(100), within(2000), median(delays));
}

void measure_week(const std::vector<WatchedStep>& real, double usual_ns) {
  const TemporaryFolder folder;
  StepFileWriter file(folder / kStepFileName);
  SimulatedJob job(real, 0);
  StepJudge judge;
  for (int step = 1; step <= kStepsOfAWeek; ++step) {
    const WatchedStep row = job.next(150e6 / usual_ns);
    judge.add(row);
    file.add(row);
    if (step % 100 == 0) file.flush();
    if (step != kStepsOfAWeek / 7 && step != kStepsOfAWeek) continue;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("after {} steps of 150 ms: {:.1f} MB on disk, peak memory {} kB\n", step,
               static_cast<double>(std::filesystem::file_size(folder / kStepFileName)) / 1e6,
               usage.ru_maxrss);
  }
}

void simulate_from(const std::filesystem::path& folder) {
  const std::vector<ProcessFolder> processes = list_process_folders(folder);
  std::vector<WatchedStep> real;
  std::vector<double> cycles_ns;
  Quality quality;
  if (processes.size() != 1) throw Error(folder, "must hold one process");
  for (const WatchedStep& step : read_step_file(processes[0].path / kStepFileName, quality)) {
    if ((step.flags & WatchedStep::kBeginsLoop) != 0) real.clear();
    if (step.flags == 0) real.push_back(step);
  }
  if (real.size() < 2 * kStepsDrawnTogether) throw Error(folder, "has too few steps");
  std::ranges::transform(real, std::back_inserter(cycles_ns), &WatchedStep::cycle_ns);
  const UsualRange range(cycles_ns);
  fmt::print("{} real steps: median {:.2f} ms, scatter {:.1f}%\n", real.size(), range.middle / 1e6,
             100 * range.sigma / range.middle);
  count_false_alarms(real);
  for (const double factor : {1.1, 1.3}) time_detection(real, factor);
  measure_week(real, range.middle);
}

}  // namespace
}  // namespace stepscope

int main(int count, char** words) {
  try {
    if (count != 2) throw stepscope::Error("usage: watch_alarms FOLDER");
    stepscope::simulate_from(words[1]);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "watch_alarms: %s\n", failure.what());
    return 2;
  }
}
