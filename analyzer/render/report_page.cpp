#include "render/report_page.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "base/utf8.h"

namespace stepscope {
namespace {

std::string finding_text(const TextPage& page, size_t number, const Finding& finding) {
  const Terminal& terminal = page.terminal;
  const std::string_view per = page.has_steps ? " per step" : "";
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

}  // namespace

std::string TextPage::heading(std::string_view title, std::string_view note) const {
  const bool fits = display_width(title) + display_width(note) + 2 <= terminal.columns;
  std::string text = "\n" + terminal.paint(title, Tone::kHeading);
  if (note.empty()) return text + "\n";
  return text + (fits ? "  " + terminal.paint(note, Tone::kFaint) + "\n" : "\n" + footnote(note));
}

std::string TextPage::footnote(std::string_view text) const {
  return terminal.paragraph(text, "  ", Tone::kFaint);
}

std::string TextPage::per_step_note() const {
  return has_steps ? "per step" : "whole run";
}

std::string TextPage::top_rows_note(size_t total) const {
  if (total <= layout.rows) return per_step_note();
  return fmt::format("{}; the top {} of {}", per_step_note(), layout.rows,
                     format_count(static_cast<double>(total)));
}

std::string TextPage::quality(const std::vector<QualityNote>& notes) const {
  if (notes.empty()) return "";
  const bool lost = std::ranges::any_of(notes, &QualityNote::records_lost);
  std::string text =
      heading("Trace quality", lost ? "records are missing, so figures may be too low" : "");
  for (const QualityNote& note : notes) {
    text +=
        terminal.paragraph(fmt::format("{} ({}): {}", note.id,
                                       format_count(static_cast<double>(note.count)), note.message),
                           "  - ", note.records_lost ? Tone::kBad : Tone::kPlain);
  }
  return text;
}

std::string TextPage::findings(const std::vector<Finding>& all) const {
  if (all.empty()) return heading("Findings") + "  None.\n";
  std::string text =
      heading("Findings", all.size() > 1 ? "by time at stake; the times overlap" : "");
  for (size_t at = 0; at < all.size(); ++at) text += finding_text(*this, at + 1, all[at]);
  return text;
}

}  // namespace stepscope
