#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "base/utf8.h"
#include "render/report_sections.h"

namespace stepscope {
namespace {

std::string source_line(const Trace& trace) {
  std::set<int64_t> used;
  std::set<int64_t> processes;
  for (const Stream& stream : trace.streams) {
    used.insert(stream.device_id);
    processes.insert(stream.pid);
  }
  std::map<std::string, int> devices;
  for (const Device& device : trace.devices) {
    if (used.contains(device.id) && !device.name.empty()) ++devices[device.name];
  }
  const Capture& capture = trace.capture;
  std::vector<std::string> parts;
  if (!capture.tool.empty()) {
    parts.push_back(fmt::format("traced by {}{}{}", capture.tool,
                                capture.tool_version.empty() ? "" : " ", capture.tool_version));
  }
  for (const auto& [name, count] : devices)
    parts.push_back(count == 1 ? name : fmt::format("{} × {}", count, name));
  if (processes.size() > 1) parts.push_back(fmt::format("{} processes", processes.size()));
  if (capture.rank) parts.push_back(fmt::format("rank {}", *capture.rank));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string steps_line(const Steps& steps) {
  std::string line = "Steps: " + steps.explanation;
  if (steps.items.empty()) return line;
  std::vector<std::string> phases;
  for (const auto& [phase, label] :
       {std::pair{StepPhase::kWarmup, "warm-up"}, std::pair{StepPhase::kSteady, "steady"},
        std::pair{StepPhase::kPartial, "partial"}}) {
    const auto count = std::ranges::count(steps.items, phase, &Step::phase);
    if (count > 0)
      phases.push_back(fmt::format("{} {}", format_count(static_cast<double>(count)), label));
  }
  line += fmt::format(". {}: {}.", count_of(static_cast<double>(steps.items.size()), "step"),
                      fmt::join(phases, ", "));
  if (steps.source == StepSource::kInferred)
    line += " Confidence " + format_percent(steps.confidence) + ".";
  return line;
}

std::string opening(const ReportPage& page, std::string_view run_name) {
  const Terminal& terminal = page.terminal;
  const Overview& overview = page.analysis.overview;
  std::string text = terminal.paint(run_name, Tone::kHeading) + "\n";
  const std::string source = source_line(page.trace);
  if (!source.empty()) text += terminal.paragraph(source, {}, Tone::kFaint);
  text += terminal.paragraph(steps_line(page.analysis.steps));
  const Tone tone = overview.bound == Bound::kGpu ? Tone::kGood : Tone::kNotice;
  return text + "\n" + terminal.paragraph(overview.verdict, {}, tone);
}

std::string quality_section(const ReportPage& page) {
  const std::vector<QualityNote>& notes = page.trace.quality.notes();
  if (notes.empty()) return "";
  const bool lost = std::ranges::any_of(notes, &QualityNote::records_lost);
  std::string text =
      page.heading("Trace quality", lost ? "records are missing, so figures may be too low" : "");
  for (const QualityNote& note : notes) {
    text += page.terminal.paragraph(
        fmt::format("{} ({}): {}", note.id, format_count(static_cast<double>(note.count)),
                    note.message),
        "  - ", note.records_lost ? Tone::kBad : Tone::kPlain);
  }
  return text;
}

std::string finding_text(const ReportPage& page, size_t number, const Finding& finding) {
  const Terminal& terminal = page.terminal;
  const std::string_view per = page.has_steps() ? " per step" : "";
  std::string stake =
      finding.ns_per_step == 0
          ? "no wall time at stake"
          : fmt::format("{}{} at stake", format_duration(static_cast<double>(finding.ns_per_step)),
                        per);
  if (finding.cpu_ns_per_step) {
    stake += fmt::format("; burns {} of CPU time",
                         format_duration(static_cast<double>(*finding.cpu_ns_per_step)));
  }
  std::string text =
      fmt::format("{}{:3}. {}  {}\n", number > 1 ? "\n" : "", number,
                  terminal.paint(finding.id, Tone::kNotice), terminal.paint(stake, Tone::kHeading));
  text += terminal.paragraph(finding.message, "     ");
  for (const std::string& line : finding.evidence)
    text += terminal.paragraph(line, "     - ", Tone::kFaint);
  text += terminal.paragraph(finding.remedy, "     Fix: ");
  // On one line however long, so that it can be copied.
  if (!finding.ncu_command.empty())
    text += "     $ " + terminal.paint(finding.ncu_command, Tone::kFaint) + "\n";
  return text;
}

std::string findings_section(const ReportPage& page) {
  if (page.analysis.overview.bound == Bound::kUnknown) return "";
  const std::vector<Finding>& findings = page.analysis.findings;
  if (findings.empty()) return page.heading("Findings") + "  None.\n";
  std::string text =
      page.heading("Findings", findings.size() > 1 ? "by time at stake; the times overlap" : "");
  for (size_t at = 0; at < findings.size(); ++at) text += finding_text(page, at + 1, findings[at]);
  return text;
}

}  // namespace

std::string ReportPage::heading(std::string_view title, std::string_view note) const {
  const bool fits = display_width(title) + display_width(note) + 2 <= terminal.columns;
  std::string text = "\n" + terminal.paint(title, Tone::kHeading);
  if (note.empty()) return text + "\n";
  return text + (fits ? "  " + terminal.paint(note, Tone::kFaint) + "\n" : "\n" + footnote(note));
}

std::string ReportPage::footnote(std::string_view text) const {
  return terminal.paragraph(text, "  ", Tone::kFaint);
}

std::string ReportPage::per_step_note() const {
  return has_steps() ? "per step" : "whole run";
}

std::string report_text(const Trace& trace, const Analysis& analysis, std::string_view run_name,
                        const Terminal& terminal, const ReportLayout& layout) {
  const ReportPage page{trace, analysis, terminal, layout};
  std::string text = opening(page, run_name);
  for (const auto section : {quality_section, findings_section, counts_section, each_step_section,
                             gpu_budget_section, host_budget_section, stalls_section,
                             kernels_section, operations_section, throughput_section}) {
    text += section(page);
  }
  return text;
}

}  // namespace stepscope
