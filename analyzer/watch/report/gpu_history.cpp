#include "watch/report/gpu_history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "base/quantile.h"
#include "base/units.h"

namespace stepscope {
namespace {

using Samples = std::span<const GpuSample>;

constexpr int64_t kAroundAChangeNs = 300'000'000'000;
constexpr size_t kReadingsAtAChange = 6;
// Of a change in step time, which the clock's must reach: around it, and right at it.
constexpr double kLeastShareOfChange = 0.5;
constexpr double kLeastShareAtOnce = 0.2;

GpuState mean_state_of(Samples samples, std::optional<double> step_ns) {
  const auto known = [](int64_t figure) {
    return figure >= 0 ? std::optional(figure) : std::nullopt;
  };
  std::deque<GpuState> states;
  std::vector<const GpuState*> all;
  std::vector<double> spans_ns;
  double energy_mj = 0;
  double metered_ns = 0;
  for (const GpuSample& sample : samples) {
    const spool::GpuReading& one = sample.reading;
    states.push_back({known(one.sm_clock_mhz), known(one.memory_clock_mhz), known(one.power_mw),
                      known(one.temperature_c), std::nullopt, std::max(one.clock_limits, 0)});
    all.push_back(&states.back());
    spans_ns.push_back(static_cast<double>(one.end_ns - one.start_ns));
    if (one.energy_mj < 0) continue;
    energy_mj += static_cast<double>(one.energy_mj);
    metered_ns += spans_ns.back();
  }
  GpuState mean = mean_gpu_state(all, spans_ns).value_or(GpuState());
  if (step_ns && metered_ns > 0) mean.energy_mj = std::llround(energy_mj * *step_ns / metered_ns);
  return mean;
}

Samples samples_within(Samples samples, int64_t from_ns, int64_t until_ns) {
  const auto* first = std::to_address(std::ranges::find_if(
      samples, [&](const GpuSample& one) { return one.reading.start_ns >= from_ns; }));
  const Samples rest(first, std::to_address(samples.end()));
  return {rest.begin(), std::ranges::find_if(rest, [&](const GpuSample& one) {
            return one.reading.end_ns > until_ns;
          })};
}

struct Rise {
  double bytes_per_ns = 0;
  double evenness = 0;  // The slowest quarter's rate over the fastest's.
};

// A pool grows in jumps, so a leak must lift the lowest use in each quarter.
std::optional<Rise> rise_in(Samples samples) {
  constexpr size_t kQuarters = 4;
  constexpr size_t kFewestInAQuarter = 2;
  constexpr double kLeastShareOfGpu = 0.001;
  const size_t length = samples.size() / kQuarters;
  if (length < kFewestInAQuarter) return {};
  std::vector<const GpuSample*> lows;
  for (size_t at = samples.size() % kQuarters; at < samples.size(); at += length)
    lows.push_back(
        &*std::ranges::min_element(samples.subspan(at, length), {}, &GpuSample::used_bytes));
  const auto rate = [](const GpuSample* from, const GpuSample* to) {
    const int64_t ns = to->reading.end_ns - from->reading.end_ns;
    const bool is_alike =
        ns > 0 && from->used_bytes >= 0 && from->reading.processes == to->reading.processes;
    return is_alike
               ? static_cast<double>(to->used_bytes - from->used_bytes) / static_cast<double>(ns)
               : 0;
  };
  const auto [least, most] =
      std::ranges::minmax({rate(lows[0], lows[1]), rate(lows[1], lows[2]), rate(lows[2], lows[3])});
  const double gpu_bytes =
      static_cast<double>(lows[3]->used_bytes) + static_cast<double>(lows[3]->free_bytes);
  if (least <= 0 ||
      static_cast<double>(lows[3]->used_bytes - lows[0]->used_bytes) < kLeastShareOfGpu * gpu_bytes)
    return {};
  return Rise{rate(lows[0], lows[3]), least / most};
}

// A pool grows early, and a leak may begin at any time. So this looks at the run's last half, its
// last quarter and so on, and takes the rate of the most even rise.
std::optional<MemoryGrowth> memory_growth_in(Samples samples, double step_ns) {
  constexpr int64_t kShortestLateLeakNs = 120'000'000'000;
  const int64_t end_ns = samples.back().reading.end_ns;
  int64_t span_ns = (end_ns - samples.front().reading.start_ns) / 2;
  const int64_t half_ns = span_ns;
  Rise best;
  do {
    const std::optional<Rise> rise = rise_in(samples_within(samples, end_ns - span_ns, end_ns));
    // Memory that has been this high before, and come down, is a cache that gets emptied.
    const bool has_been_as_high = std::ranges::any_of(
        samples_within(samples, end_ns - half_ns, end_ns - span_ns),
        [&](const GpuSample& one) { return one.used_bytes >= samples.back().used_bytes; });
    if (rise && !has_been_as_high && rise->evenness > best.evenness) best = *rise;
    span_ns /= 2;
  } while (span_ns >= kShortestLateLeakNs);
  const double bytes_per_step = best.bytes_per_ns * step_ns;
  if (bytes_per_step <= 0) return {};
  return MemoryGrowth{bytes_per_step, std::llround(static_cast<double>(samples.back().free_bytes) /
                                                   bytes_per_step)};
}

double median_of(Samples samples, int32_t spool::GpuReading::* figure) {
  std::vector<double> values;
  for (const GpuSample& sample : samples) values.push_back(sample.reading.*figure);
  return median(std::move(values));
}

// A GPU lowers its clock by itself when it has less to do, so a clock counts only with a limit.
std::string cause_between(Samples before, Samples after, const StepTimeChange& change,
                          double least_share) {
  const bool has_slowed = change.after_ns > change.before_ns;
  const Samples quick = has_slowed ? before : after;
  const Samples slow = has_slowed ? after : before;
  const double slowdown =
      has_slowed ? change.after_ns / change.before_ns : change.before_ns / change.after_ns;
  const double quick_mhz = median_of(quick, &spool::GpuReading::sm_clock_mhz);
  const double slow_mhz = median_of(slow, &spool::GpuReading::sm_clock_mhz);
  const std::vector<std::string_view> limits =
      clock_limit_names(mean_state_of(slow, {}).clock_limits);
  if (slow_mhz > 0 && !limits.empty() && quick_mhz / slow_mhz - 1 >= least_share * (slowdown - 1)) {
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

std::span<const GpuSample> GpuHistory::steady_samples() const {
  return samples_within(samples, steady_from_unix_ns, steady_until_unix_ns);
}

std::vector<GpuHistory> gpu_histories_of(std::span<const GpuSample> samples,
                                         const StepHistory& steps) {
  std::map<int64_t, GpuHistory> by_device;
  for (const GpuSample& sample : samples)
    by_device[sample.reading.device_id].samples.push_back(sample);
  std::vector<GpuHistory> gpus;
  for (auto& [device_id, gpu] : by_device) {
    gpu.device_id = device_id;
    const bool covers_steps =
        steps.mean_ns &&
        !samples_within(gpu.samples, steps.steady_from_unix_ns, steps.stretches.back().end_unix_ns)
             .empty();
    if (covers_steps) {
      gpu.steady_from_unix_ns = steps.steady_from_unix_ns;
      gpu.steady_until_unix_ns = steps.stretches.back().end_unix_ns;
    }
    gpu.mean = mean_state_of(gpu.steady_samples(), covers_steps ? steps.mean_ns : std::nullopt);
    if (const int64_t peak = std::ranges::max(gpu.samples, {}, &GpuSample::used_bytes).used_bytes;
        peak >= 0)
      gpu.peak_used_bytes = peak;
    if (covers_steps)
      gpu.growth =
          memory_growth_in(gpu.steady_samples(),
                           steps.changes.empty() ? *steps.mean_ns : steps.changes.back().after_ns);
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

std::vector<CounterSeries> counter_series_of(const GpuHistory& gpu) {
  Trace readings;
  CounterSeries memory{.device_id = gpu.device_id, .name = "Memory in use", .unit = "B"};
  for (const auto& [one, used_bytes, free_bytes] : gpu.samples) {
    readings.gpu_readings.push_back(
        {one.start_ns, one.end_ns, /*pid=*/0, gpu.device_id, one.energy_mj, one.sm_clock_mhz,
         one.memory_clock_mhz, one.clock_limits, one.power_mw, one.temperature_c, one.processes});
    if (used_bytes >= 0) memory.add(one.start_ns, static_cast<double>(used_bytes));
  }
  std::vector<CounterSeries> all = counter_series_of(readings);
  if (!memory.points.empty()) all.push_back(std::move(memory));
  return all;
}

std::string gpu_cause_of(std::span<const GpuHistory> gpus, const StepHistory& steps, size_t change,
                         std::string_view owner) {
  const StepTimeChange& at = steps.changes[change];
  const int64_t from_ns = change > 0 ? steps.changes[change - 1].unix_ns : 0;
  const int64_t until_ns =
      change + 1 < steps.changes.size() ? steps.changes[change + 1].unix_ns : INT64_MAX;
  for (const GpuHistory& gpu : gpus) {
    const Samples steady = gpu.steady_samples();
    const Samples before =
        samples_within(steady, std::max(from_ns, at.unix_ns - kAroundAChangeNs), at.unix_ns);
    const Samples after =
        samples_within(steady, at.unix_ns, std::min(until_ns, at.unix_ns + kAroundAChangeNs));
    if (before.empty() || after.empty()) continue;
    const std::string cause = cause_between(before, after, at, kLeastShareOfChange);
    // What came well before the change, or after it, did not cause it.
    const Samples just_before = before.last(std::min(before.size(), kReadingsAtAChange));
    const Samples just_after = after.first(std::min(after.size(), kReadingsAtAChange));
    if (!cause.empty() && !cause_between(before, just_after, at, kLeastShareAtOnce).empty() &&
        !cause_between(just_before, after, at, kLeastShareAtOnce).empty())
      return fmt::format("On GPU {}{}, {}.", gpu.device_id, owner, cause);
  }
  return {};
}

}  // namespace stepscope
