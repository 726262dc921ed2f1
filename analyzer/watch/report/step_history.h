#pragma once

#include <optional>
#include <span>
#include <vector>

#include "watch/folder/step_file.h"

namespace stepscope {

// Neighbouring steps. They are numbered from 0, over all of a process's loops.
struct StepStretchTimes {
  int64_t first_step = 0;
  int64_t steps = 0;
  int64_t end_unix_ns = 0;
  double mean_ns = 0;
  double least_ns = 0;
  double most_ns = 0;
  bool is_steady = true;  // If not, none of them is.
};

struct StepTimeChange {
  int64_t step = 0;  // The first at the new level.
  int64_t unix_ns = 0;
  double before_ns = 0;  // Means, without stalls and evaluations.
  double after_ns = 0;
};

// Slow steps in a row, after which the job went on as before.
struct WatchedStall {
  int64_t step = 0;
  int64_t start_unix_ns = 0;
  int64_t end_unix_ns = 0;
  double lost_ns = 0;  // Over the usual time of those steps.
};

// Step time over a whole run, in a size that does not grow with it. It covers the process's main
// loop, and its figures leave out warm-up and the steps that were traced.
struct StepHistory {
  int64_t steady_steps = 0;
  int64_t attached_steps = 0;  // Of those, with CUPTI attached.
  int64_t steps_of_other_loops = 0;
  int64_t steady_from_unix_ns = INT64_MAX;
  std::optional<double> mean_ns;
  std::optional<double> median_ns;
  std::vector<StepStretchTimes> stretches;
  std::vector<StepTimeChange> changes;
  int64_t stalls = 0;
  std::vector<WatchedStall> longest_stalls;  // The longest first.
};

StepHistory step_history_of(std::span<const WatchedStep> rows);

}  // namespace stepscope
