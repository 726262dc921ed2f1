#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/units.h"
#include "model/names/kernel_name.h"
#include "present/pages/report_sections.h"

namespace stepscope {
namespace {

std::string memory_text(const MemoryUse& memory) {
  constexpr size_t kMostLines = 3;
  std::vector<std::string> lines;
  for (const LineBytes& held :
       std::span(memory.at_peak).first(std::min(memory.at_peak.size(), kMostLines)))
    lines.push_back(fmt::format("{} ({})",
                                held.line.line > 0 || held.line.function.empty()
                                    ? file_name_and_line(held.line)
                                    : short_kernel_name(held.line.function),
                                format_bytes(static_cast<double>(held.bytes))));
  return fmt::format("{} at {}{}{}.",
                     memory.is_of_tensors ? "Tensors peak" : "Reserved memory peaks",
                     format_bytes(static_cast<double>(memory.peak_bytes)),
                     lines.empty() ? "" : ", led by ", fmt::join(lines, ", "));
}

}  // namespace

std::string gpu_state_text(const GpuState& state, bool has_steps, std::string_view limits) {
  std::vector<std::string> parts;
  const auto add = [&](std::optional<int64_t> figure, double scale, std::string_view unit) {
    if (figure)
      parts.push_back(
          fmt::format("{} {}", format_count(static_cast<double>(*figure) * scale), unit));
  };
  add(state.sm_clock_mhz, 1, "MHz");
  if (!limits.empty())
    parts.push_back(fmt::format("held down by {}", limits));
  else if (state.clock_limits != 0)
    parts.push_back(
        fmt::format("held down by {}", fmt::join(clock_limit_names(state.clock_limits), " and ")));
  add(state.power_mw, 1e-3, "W");
  add(state.temperature_c, 1, "°C");
  const bool is_small = state.energy_mj < 1000;
  add(state.energy_mj, is_small ? 1 : 1e-3,
      fmt::format("{} {}", is_small ? "mJ" : "J", has_steps ? "per step" : "in all"));
  return parts.empty() ? "" : fmt::format("{}.", fmt::join(parts, ", "));
}

void add_device(ReportPage& page) {
  const Report& report = page.report;
  if (!report.overview.gpu_state && !report.memory) return;
  Section& section = page.document.add_topic("The GPU");
  if (report.overview.gpu_state)
    section.add({gpu_state_text(*report.overview.gpu_state, report.has_steps())});
  if (report.memory) section.add({memory_text(*report.memory)});
}

}  // namespace stepscope
