#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/time_span.h"
#include "model/trace.h"

namespace stepscope {

// What NVML said of a process's GPUs during a step. Energy is their sum, and the rest their worst.
struct GpuState {
  std::optional<int64_t> sm_clock_mhz;
  std::optional<int64_t> memory_clock_mhz;
  std::optional<int64_t> power_mw;
  std::optional<int64_t> temperature_c;
  std::optional<int64_t> energy_mj;
  int64_t clock_limits = 0;  // Only the bits that have a name in `clock_limit_names`.
};

// Nothing if no reading touches the span.
std::optional<GpuState> gpu_state_in(const Trace& trace, int64_t pid, TimeSpan span);

// A limit counts if it held in a third of them. Without weights, all count alike.
std::optional<GpuState> mean_gpu_state(const std::vector<const GpuState*>& states,
                                       std::span<const double> weights = {});

// Such as "the power cap".
std::vector<std::string_view> clock_limit_names(int64_t clock_limits);

}  // namespace stepscope
