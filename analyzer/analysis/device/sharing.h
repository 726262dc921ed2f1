#pragma once

#include <map>
#include <vector>

#include "model/time_span.h"

namespace stepscope {

struct StepsUnderStudy;

// The time that other processes had the GPU while this one had work for it.
struct Sharing {
  bool is_recorded = false;     // As context switches. Otherwise it is inferred from delays.
  int64_t other_processes = 0;  // The most that NVML counted.
  std::map<int64_t, std::vector<TimeSpan>> taken;  // By pid.
  int64_t total_ns = 0;
  int64_t extrapolated_ns = 0;  // Of that, within kernels too long to run without a break.
};

// Empty unless the trace shows that the GPU was shared.
Sharing find_sharing(const StepsUnderStudy& studied);

}  // namespace stepscope
