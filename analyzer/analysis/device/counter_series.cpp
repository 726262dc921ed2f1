#include "analysis/device/counter_series.h"

#include <algorithm>
#include <map>

#include "analysis/device/gpu_state.h"

namespace stepscope {

void CounterSeries::add(int64_t time_ns, double value) {
  if (points.empty() || points.back().value != value)
    points.push_back({points.empty() ? time_ns : std::max(time_ns, points.back().time_ns), value});
}

std::vector<CounterSeries> counter_series_of(const Trace& trace) {
  std::vector<CounterSeries> all;
  std::map<std::tuple<int64_t, int64_t, std::string_view>, size_t> places;
  const auto add = [&](const CounterSeries& of, int64_t time_ns, double value) {
    const auto [place, is_new] = places.try_emplace({of.pid, of.device_id, of.name}, all.size());
    if (is_new) all.push_back(of);
    all[place->second].add(time_ns, value);
  };
  for (const Allocation& change : trace.allocations) {
    add({trace.threads[change.thread].pid, kUnknown,
         change.is_of_tensors ? "Tensors" : "Reserved memory", "B"},
        change.start_ns, static_cast<double>(change.total_bytes));
  }
  for (const GpuReading& reading : trace.gpu_readings) {
    const auto add_figure = [&](std::string_view name, std::string_view unit, int32_t value,
                                double scale = 1) {
      if (value != kUnknown)
        add({reading.pid, reading.device_id, name, unit}, reading.start_ns, value * scale);
    };
    add_figure("SM clock", "MHz", reading.sm_clock_mhz);
    add_figure("Power", "W", reading.power_mw, 1e-3);
    add_figure("Temperature", "°C", reading.temperature_c);
    add_figure("Processes", "", reading.processes);
    if (reading.clock_limits != kUnknown)
      add_figure("Clock limits", "",
                 static_cast<int32_t>(clock_limit_names(reading.clock_limits).size()));
  }
  for (const Preemption& turn : trace.preemptions) {
    add({turn.pid, turn.device_id, "Switched out", ""}, turn.start_ns, 1);
    add({turn.pid, turn.device_id, "Switched out", ""}, turn.end_ns, 0);
  }
  // These two say something only if they change, or show a limit or a second process.
  std::erase_if(all, [](const CounterSeries& series) {
    return series.points.size() == 1 &&
           ((series.name == "Processes" && series.points[0].value <= 1) ||
            (series.name == "Clock limits" && series.points[0].value == 0));
  });
  return all;
}

}  // namespace stepscope
