#pragma once

#include "render/report.h"

namespace stepscope {

// What the sections of the text report are written from.
struct ReportPage {
  const Trace& trace;
  const Analysis& analysis;
  const Terminal& terminal;
  const ReportLayout& layout;

  bool has_steps() const { return !analysis.steps.items.empty(); }
  // After a blank line. The note is faint.
  std::string heading(std::string_view title, std::string_view note = {}) const;
  std::string footnote(std::string_view text) const;
  std::string per_step_note() const;
};

// Each is empty if the trace has nothing to show for it.
std::string counts_section(const ReportPage& page);
std::string each_step_section(const ReportPage& page);
std::string gpu_budget_section(const ReportPage& page);
std::string host_budget_section(const ReportPage& page);
std::string stalls_section(const ReportPage& page);
std::string kernels_section(const ReportPage& page);
std::string operations_section(const ReportPage& page);
std::string throughput_section(const ReportPage& page);

}  // namespace stepscope
