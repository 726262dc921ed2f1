#pragma once

#include <string>
#include <string_view>

#include "analysis/analysis.h"
#include "base/terminal.h"

// What `stepscope report` prints. docs/report.md defines every figure.
namespace stepscope {

struct ReportLayout {
  size_t rows = 10;  // Of each table that has no natural end.
  bool each_step = false;
  bool brief = false;  // Only the verdict, the findings and where the time goes.
};

std::string report_text(const Trace& trace, const Analysis& analysis, std::string_view run_name,
                        const Terminal& terminal, const ReportLayout& layout = {});

std::string report_json(const Trace& trace, const Analysis& analysis);

std::string report_steps_csv(const Analysis& analysis);
std::string report_kernels_csv(const Trace& trace, const Analysis& analysis);

}  // namespace stepscope
