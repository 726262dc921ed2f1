#pragma once

#include <span>

#include "stats/estimate.h"

namespace stepscope {

inline constexpr double kFalseAlarmRate = 0.01;

struct DifferenceOptions {
  Centre centre = Centre::kMedian;
  // Two identical runs differ by less than this 99 times in 100, however many steps they have.
  double noise_floor = 0;
  double false_alarm_rate = kFalseAlarmRate;
};

struct Difference {
  double base = 0;
  double candidate = 0;
  double delta = 0;
  double margin = 0;  // The interval reaches this far on either side of delta.
  double standard_error = 0;
  bool paired = false;  // Both sides' samples rose and fell together, so they were taken in pairs.

  bool is_clear() const { return delta > margin || delta < -margin; }
  // The smallest true change that would be clear, and over `threshold`, 19 times in 20.
  double detectable(double threshold) const;
};

// Each side needs at least one run.
Difference difference_of(std::span<const Measured> base, std::span<const Measured> candidate,
                         const DifferenceOptions& options);

}  // namespace stepscope
