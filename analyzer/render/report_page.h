#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/report.h"

namespace stepscope {

// What the text reports of one run and of many ranks have in common.
struct TextPage {
  const Terminal& terminal;
  const ReportLayout& layout;
  bool has_steps = false;

  // After a blank line. The note is faint.
  std::string heading(std::string_view title, std::string_view note = {}) const;
  std::string footnote(std::string_view text) const;
  std::string per_step_note() const;
  std::string top_rows_note(size_t total) const;  // The same, and how many of them are shown.

  // Whole sections.
  std::string quality(const std::vector<QualityNote>& notes) const;
  std::string findings(const std::vector<Finding>& all) const;
};

}  // namespace stepscope
