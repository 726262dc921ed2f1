#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/device/counter_series.h"
#include "analysis/device/gpu_state.h"
#include "contract/gpu_sample.h"
#include "watch/report/step_history.h"

namespace stepscope {

struct MemoryGrowth {
  double bytes_per_step = 0;
  int64_t steps_left = 0;  // Until the GPU is full.
};

// What NVML said of one GPU while a process ran.
struct GpuHistory {
  int64_t device_id = 0;
  GpuState mean;                           // Its energy is that of a step.
  std::optional<int64_t> peak_used_bytes;  // By all processes.
  std::optional<MemoryGrowth> growth;
  std::vector<GpuSample> samples;
  int64_t steady_from_unix_ns = 0;
  int64_t steady_until_unix_ns = INT64_MAX;

  // Those of the main loop after its warm-up, or all if it has none. The mean is theirs.
  std::span<const GpuSample> steady_samples() const;
};

std::vector<GpuHistory> gpu_histories_of(std::span<const GpuSample> samples,
                                         const StepHistory& steps);

// Those that a recording has too, and the memory in use. Times are Unix nanoseconds.
std::vector<CounterSeries> counter_series_of(const GpuHistory& gpu);

// What happened to the GPUs at that change of step time and would explain it. Empty if nothing did.
// `owner` follows the name of the GPU.
std::string gpu_cause_of(std::span<const GpuHistory> gpus, const StepHistory& steps, size_t change,
                         std::string_view owner);

}  // namespace stepscope
