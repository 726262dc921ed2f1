#pragma once

#include <algorithm>

#include "watch/folder/step_file.h"

namespace stepscope {

// What counts as a stall among steps of one level, for the watcher and the report alike.
struct StallRule {
  static constexpr double kOverUsual = 2;
  static constexpr double kNearUsual = 1.25;
  static constexpr double kShortestNs = 20e6;
  static constexpr double kSigmas = 8;

  double usual_ns = 0;  // 0 until it is known.
  double sigma_ns = 0;
  double usual_launches = 0;

  double lost_ns(const WatchedStep& step) const {
    return static_cast<double>(step.total_ns) - usual_ns * step.steps;
  }

  bool is_long(const WatchedStep& step) const {
    return usual_ns > 0 && step.cycle_ns() >= kOverUsual * usual_ns &&
           lost_ns(step) >= std::max(kShortestNs, kSigmas * sigma_ns);
  }

  // Steps that have slowed to about twice the usual time dip under that, but not as far as this.
  bool ends_stall(const WatchedStep& step) const {
    return step.cycle_ns() < kNearUsual * usual_ns + 2 * sigma_ns;
  }

  // A step with far more launches holds other work, such as an evaluation.
  bool is_stall(const WatchedStep& step) const {
    return is_long(step) && step.launches_a_step() <= 2 * usual_launches + 1;
  }

  // A stall lasts until a steady step is back near the usual time.
  bool is_stalling_after(const WatchedStep& step, bool was_stalling) const {
    if (!step.is_steady()) return was_stalling;
    return is_stall(step) || (was_stalling && !ends_stall(step));
  }
};

}  // namespace stepscope
