#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "present/pages/report_sections.h"
#include "present/pages/sparkline.h"
#include "present/pages/watch_page.h"

namespace stepscope {
namespace {

// Only of the figures that moved.
void add_gpu_sparklines(const GpuHistory& gpu, std::string_view owner, Section& section) {
  const auto add = [&](std::string_view name, const auto& figure_of, const auto& text_of) {
    std::vector<std::pair<double, double>> figures;
    for (const GpuSample& sample : gpu.steady_samples()) {
      if (figure_of(sample) >= 0)
        figures.emplace_back(figure_of(sample), sample.reading.end_ns - sample.reading.start_ns);
    }
    const std::optional<Sparkline> line = sparkline_of(figures);
    if (!line || line->is_flat) return;
    section.add({.text = line->bars, .style = Paragraph::Style::kCode});
    section.add_note(fmt::format("{} of GPU {}{} over time, between {} and {}.", name,
                                 gpu.device_id, owner, text_of(line->least), text_of(line->most)));
  };
  add(
      "The clock", [](const GpuSample& sample) { return sample.reading.sm_clock_mhz; },
      [](double mhz) { return format_count(std::round(mhz)) + " MHz"; });
  add(
      "The memory", [](const GpuSample& sample) { return sample.used_bytes; },
      [](double bytes) { return format_bytes(bytes); });
}

// By time, as later readings each cover more of it.
double share_held_down_by(std::string_view limit, std::span<const GpuSample> samples) {
  double held_ns = 0;
  double all_ns = 0;
  for (const GpuSample& sample : samples) {
    const auto span_ns = static_cast<double>(sample.reading.end_ns - sample.reading.start_ns);
    const auto limits = clock_limit_names(std::max(sample.reading.clock_limits, 0));
    if (std::ranges::find(limits, limit) != limits.end()) held_ns += span_ns;
    all_ns += span_ns;
  }
  return held_ns / all_ns;
}

std::string watched_gpu_text(const GpuHistory& gpu) {
  std::string text = watched_gpu_state_text(gpu);
  if (gpu.peak_used_bytes)
    text += fmt::format("{}Memory in use peaks at {}.", text.empty() ? "" : " ",
                        format_bytes(static_cast<double>(*gpu.peak_used_bytes)));
  if (gpu.growth) {
    text += fmt::format(" It grows by {} a step, and will run out in about {}.",
                        format_bytes(gpu.growth->bytes_per_step),
                        count_of(static_cast<double>(gpu.growth->steps_left), "step"));
  }
  return text;
}

}  // namespace

std::string watched_gpu_state_text(const GpuHistory& gpu) {
  std::vector<std::string> limits;
  for (const std::string_view limit : clock_limit_names(gpu.mean.clock_limits))
    limits.push_back(fmt::format("{} for {} of the run", limit,
                                 format_percent(share_held_down_by(limit, gpu.steady_samples()))));
  return gpu_state_text(gpu.mean, /*has_steps=*/true,
                        fmt::to_string(fmt::join(limits, " and by ")));
}

void add_watched_gpus(const WatchReport& report, Document& document) {
  constexpr size_t kMostGpusShown = 8;
  std::vector<Paragraph> lines;
  for (const ProcessHistory& process : report.processes) {
    for (const GpuHistory& gpu : process.gpus) {
      if (!gpu.growth && &process != &report.processes[report.main_process]) continue;
      const std::string text = watched_gpu_text(gpu);
      if (!text.empty())
        lines.push_back(
            {.text = text,
             .tone = gpu.growth ? Tone::kBad : Tone::kPlain,
             .label = fmt::format("GPU {}{}:", gpu.device_id, report.owner_text(process))});
    }
  }
  if (lines.empty()) return;
  std::ranges::stable_partition(lines,
                                [](const Paragraph& line) { return line.tone == Tone::kBad; });
  Section& section = document.add_topic("The GPU", "over the whole run");
  for (size_t at = 0; at < std::min(lines.size(), kMostGpusShown); ++at) section.add(lines[at]);
  if (const auto [process, gpu] = report.gpu_to_draw(); gpu != nullptr)
    add_gpu_sparklines(*gpu, report.owner_text(*process), section);
  if (lines.size() > kMostGpusShown)
    section.add_note(fmt::format("--json has {} more.", lines.size() - kMostGpusShown));
}

}  // namespace stepscope
