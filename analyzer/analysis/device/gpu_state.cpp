#include "analysis/device/gpu_state.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace stepscope {
namespace {

// The bits are nvml.h's nvmlClocksEventReason. Being idle, the lowest, slows nothing down.
constexpr auto kLimits = std::to_array<std::pair<int64_t, std::string_view>>({
    {0x2, "a clock setting"},
    {0x4, "the power cap"},
    {0x8, "a hardware slowdown"},
    {0x10, "sync boost"},
    {0x60, "the temperature"},
    {0x80, "the power brake"},
    {0x600, "the board's limits"},
});

}  // namespace

std::optional<GpuState> gpu_state_in(const Trace& trace, int64_t pid, TimeSpan span) {
  constexpr int64_t kLongestReadingNs = 1'000'000'000;
  constexpr double kLeastShareMetered = 0.5;  // Of the span, for its energy to be known.
  const std::vector<GpuReading>& readings = trace.gpu_readings;
  std::optional<GpuState> state;
  std::map<int64_t, std::pair<double, double>> mj_and_ns_by_device;
  for (auto at = std::ranges::lower_bound(readings, span.start_ns - kLongestReadingNs, {},
                                          &GpuReading::start_ns);
       at != readings.end() && at->start_ns < span.end_ns; ++at) {
    if (at->pid != pid || at->end_ns <= span.start_ns) continue;
    if (!state) state.emplace();
    const auto keep = [](std::optional<int64_t>& worst, int64_t value, auto is_worse) {
      if (value != kUnknown && (!worst || is_worse(value, *worst))) worst = value;
    };
    keep(state->sm_clock_mhz, at->sm_clock_mhz, std::less());
    keep(state->memory_clock_mhz, at->memory_clock_mhz, std::less());
    keep(state->power_mw, at->power_mw, std::greater());
    keep(state->temperature_c, at->temperature_c, std::greater());
    for (const auto& [bits, name] : kLimits)
      state->clock_limits |= at->clock_limits == kUnknown ? 0 : at->clock_limits & bits;
    if (at->energy_mj == kUnknown || at->end_ns == at->start_ns) continue;
    const auto inside_ns = static_cast<double>(overlap_ns(*at, span));
    auto& [mj, ns] = mj_and_ns_by_device[at->device_id];
    mj += static_cast<double>(at->energy_mj) * inside_ns /
          static_cast<double>(at->end_ns - at->start_ns);
    ns += inside_ns;
  }
  const auto span_ns = static_cast<double>(span.duration_ns());
  for (const auto& [device, sums] : mj_and_ns_by_device) {
    if (sums.second > kLeastShareMetered * span_ns)
      state->energy_mj =
          state->energy_mj.value_or(0) + std::llround(sums.first * span_ns / sums.second);
  }
  return state;
}

std::optional<GpuState> mean_gpu_state(const std::vector<const GpuState*>& states,
                                       std::span<const double> weights) {
  if (states.empty()) return {};
  const auto sum_of = [&](const auto& value_of) {
    double sum = 0;
    for (size_t at = 0; at < states.size(); ++at)
      sum += (weights.empty() ? 1 : weights[at]) * static_cast<double>(value_of(*states[at]));
    return sum;
  };
  GpuState mean;
  for (const auto figure : {&GpuState::sm_clock_mhz, &GpuState::memory_clock_mhz,
                            &GpuState::power_mw, &GpuState::temperature_c, &GpuState::energy_mj}) {
    const double known = sum_of([&](const GpuState& state) { return (state.*figure).has_value(); });
    if (known > 0)
      mean.*figure = std::llround(
          sum_of([&](const GpuState& state) { return (state.*figure).value_or(0); }) / known);
  }
  const double all = sum_of([](const GpuState&) { return 1; });
  for (const auto& limit : kLimits) {
    if (3 * sum_of(
                [&](const GpuState& state) { return (state.clock_limits & limit.first) != 0; }) >=
        all)
      mean.clock_limits |= limit.first;
  }
  return mean;
}

std::vector<std::string_view> clock_limit_names(int64_t clock_limits) {
  std::vector<std::string_view> names;
  for (const auto& [bits, name] : kLimits) {
    if ((clock_limits & bits) != 0) names.push_back(name);
  }
  return names;
}

}  // namespace stepscope
