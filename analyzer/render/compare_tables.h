#pragma once

#include "base/table.h"
#include "render/compare.h"
#include "render/compare_causes.h"

// What the text and the Markdown of a comparison share.
namespace stepscope {

struct CompareSection {
  std::string title;
  std::string note;
  Table table;
};

// `indent` is one level of a nested row.
CompareSection headline_section(const Comparison& comparison, std::string_view indent);
std::vector<CauseRow> largest_changes(const Comparison& comparison, size_t rows);
CompareSection changes_section(const Comparison& comparison, size_t rows);
// Groups, classes and kernels, unless they would be empty or say the same.
std::vector<CompareSection> detail_sections(const Comparison& comparison, size_t rows);
// For three runs or more.
std::vector<CompareSection> side_by_side_sections(const ComparedRuns& runs,
                                                  std::string_view indent);

std::string description_of(const SideDescription& side);   // "nsys, NVIDIA H200, 13 steps"
std::string sensitivity_of(const Comparison& comparison);  // A sentence, or nothing.
std::vector<std::string> findings_that_differ(const Comparison& comparison);  // Sentences.
Tone tone_of(Verdict verdict);

}  // namespace stepscope
