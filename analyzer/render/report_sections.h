#pragma once

#include "render/report_page.h"

namespace stepscope {

// What the sections of the text report are written from.
struct ReportPage : TextPage {
  const Trace& trace;
  const Analysis& analysis;
};

std::string gpu_budget_table(const TextPage& page, const GpuBudget& gpu, std::string_view note);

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
