#include "watch/report/gpu_history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/quantile.h"
#include "base/units.h"

namespace stepscope {
namespace {

using Samples = std::span<const GpuSample>;

constexpr int64_t kNearAChangeNs = 300'000'000'000;

GpuState mean_state_of(Samples samples, std::optional<double> step_ns) {
  const auto known = [](int64_t figure) {
    return figure >= 0 ? std::optional(figure) : std::nullopt;
  };
  std::vector<GpuState> states;
  for (const GpuSample& sample : samples) {
    const spool::GpuReading& one = sample.reading;
    states.push_back({known(one.sm_clock_mhz), known(one.memory_clock_mhz), known(one.power_mw),
                      known(one.temperature_c), std::nullopt, std::max(one.clock_limits, 0)});
  }
  std::vector<const GpuState*> all;
  double energy_mj = 0;
  double metered_ns = 0;
  for (size_t at = 0; at < samples.size(); ++at) {
    all.push_back(&states[at]);
    const spool::GpuReading& one = samples[at].reading;
    if (one.energy_mj < 0) continue;
    energy_mj += static_cast<double>(one.energy_mj);
    metered_ns += static_cast<double>(one.end_ns - one.start_ns);
  }
  GpuState mean = mean_gpu_state(all).value_or(GpuState());
  if (step_ns && metered_ns > 0) mean.energy_mj = std::llround(energy_mj * *step_ns / metered_ns);
  return mean;
}

// A pool grows early and in jumps, so a leak must show in each quarter of the run's later half.
std::optional<MemoryGrowth> memory_growth_in(Samples samples, double step_ns) {
  constexpr size_t kQuarters = 4;
  constexpr size_t kFewestInAQuarter = 2;
  constexpr double kLeastShareOfGpu = 0.001;
  const size_t length = samples.size() / 2 / kQuarters;
  if (length < kFewestInAQuarter) return {};
  const Samples later = samples.last(length * kQuarters);
  std::vector<const GpuSample*> lows;
  for (size_t at = 0; at < later.size(); at += length) {
    const GpuSample& low =
        *std::ranges::min_element(later.subspan(at, length), {}, &GpuSample::used_bytes);
    const bool has_grown =
        lows.empty() || (low.used_bytes > lows.back()->used_bytes &&
                         low.reading.end_ns > lows.back()->reading.end_ns &&
                         low.reading.processes == lows.back()->reading.processes);
    if (low.used_bytes < 0 || !has_grown) return {};
    lows.push_back(&low);
  }
  const auto grown_bytes = static_cast<double>(lows.back()->used_bytes - lows.front()->used_bytes);
  const auto free_bytes = static_cast<double>(later.back().free_bytes);
  if (grown_bytes < kLeastShareOfGpu * (static_cast<double>(later.back().used_bytes) + free_bytes))
    return {};
  const double bytes_per_step =
      grown_bytes * step_ns /
      static_cast<double>(lows.back()->reading.end_ns - lows.front()->reading.end_ns);
  return MemoryGrowth{bytes_per_step, std::llround(free_bytes / bytes_per_step)};
}

Samples samples_within(Samples samples, int64_t from_ns, int64_t until_ns) {
  const auto* first = std::to_address(std::ranges::find_if(
      samples, [&](const GpuSample& one) { return one.reading.start_ns >= from_ns; }));
  const Samples rest(first, std::to_address(samples.end()));
  return {rest.begin(), std::ranges::find_if(rest, [&](const GpuSample& one) {
            return one.reading.end_ns > until_ns;
          })};
}

double median_of(Samples samples, int32_t spool::GpuReading::* figure) {
  std::vector<double> values;
  for (const GpuSample& sample : samples) values.push_back(sample.reading.*figure);
  return median(std::move(values));
}

// A GPU lowers its clock by itself when it has less to do, so a clock counts only with a limit.
std::string cause_between(Samples quick, Samples slow, double slowdown, bool has_slowed) {
  constexpr double kLeastShareOfSlowdown = 0.5;
  const double quick_mhz = median_of(quick, &spool::GpuReading::sm_clock_mhz);
  const double slow_mhz = median_of(slow, &spool::GpuReading::sm_clock_mhz);
  const std::vector<std::string_view> limits =
      clock_limit_names(mean_state_of(slow, {}).clock_limits);
  if (slow_mhz > 0 && !limits.empty() &&
      quick_mhz / slow_mhz - 1 >= kLeastShareOfSlowdown * (slowdown - 1)) {
    return fmt::format("the clock went from {} to {} MHz, {} {}",
                       format_count(has_slowed ? quick_mhz : slow_mhz),
                       format_count(has_slowed ? slow_mhz : quick_mhz),
                       has_slowed ? "held down by" : "freed of", fmt::join(limits, " and "));
  }
  const double quick_processes = median_of(quick, &spool::GpuReading::processes);
  if (quick_processes > 0 && median_of(slow, &spool::GpuReading::processes) >= quick_processes + 1)
    return has_slowed ? "another process arrived" : "another process left";
  return {};
}

}  // namespace

std::vector<GpuHistory> gpu_histories_of(std::span<const GpuSample> samples,
                                         const StepHistory& steps) {
  if (steps.stretches.empty()) return {};
  std::map<int64_t, GpuHistory> by_device;
  for (const GpuSample& sample : samples) {
    if (sample.reading.start_ns >= steps.steady_from_unix_ns &&
        sample.reading.end_ns <= steps.stretches.back().end_unix_ns)
      by_device[sample.reading.device_id].samples.push_back(sample);
  }
  std::vector<GpuHistory> gpus;
  for (auto& [device_id, gpu] : by_device) {
    gpu.device_id = device_id;
    gpu.mean = mean_state_of(gpu.samples, steps.mean_ns);
    if (const int64_t peak = std::ranges::max(gpu.samples, {}, &GpuSample::used_bytes).used_bytes;
        peak >= 0)
      gpu.peak_used_bytes = peak;
    if (steps.mean_ns)
      gpu.growth = memory_growth_in(
          gpu.samples, steps.changes.empty() ? *steps.mean_ns : steps.changes.back().after_ns);
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

std::string gpu_cause_of(std::span<const GpuHistory> gpus, const StepHistory& steps,
                         size_t change) {
  const StepTimeChange& at = steps.changes[change];
  const int64_t from_ns = change > 0 ? steps.changes[change - 1].unix_ns : 0;
  const int64_t until_ns =
      change + 1 < steps.changes.size() ? steps.changes[change + 1].unix_ns : INT64_MAX;
  for (const GpuHistory& gpu : gpus) {
    const Samples before =
        samples_within(gpu.samples, std::max(from_ns, at.unix_ns - kNearAChangeNs), at.unix_ns);
    const Samples after =
        samples_within(gpu.samples, at.unix_ns, std::min(until_ns, at.unix_ns + kNearAChangeNs));
    if (before.empty() || after.empty()) continue;
    const bool has_slowed = at.after_ns > at.before_ns;
    const std::string cause =
        has_slowed ? cause_between(before, after, at.after_ns / at.before_ns, has_slowed)
                   : cause_between(after, before, at.before_ns / at.after_ns, has_slowed);
    if (!cause.empty()) return fmt::format("On GPU {}, {}.", gpu.device_id, cause);
  }
  return {};
}

}  // namespace stepscope
