#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/terminal.h"
#include "compare/comparison.h"

namespace stepscope {

// One base against one or more others. Several give one table, with a column for each.
struct ComparedRuns {
  std::vector<std::string> names;       // The base's, then one for each comparison.
  std::vector<Comparison> comparisons;  // At least one.

  Verdict worst_verdict() const;
  std::vector<std::string> warnings() const;  // Each once.
};

struct CompareLayout {
  size_t rows = 8;     // Of changes and of kernels. Groups get three times as many.
  bool brief = false;  // Leaves out the tables by group, class and kernel.
};

std::string compare_text(const ComparedRuns& runs, const Terminal& terminal,
                         const CompareLayout& layout = {});
// Ready to post on a pull request.
std::string compare_markdown(const ComparedRuns& runs, const CompareLayout& layout = {});
std::string compare_json(const ComparedRuns& runs);

inline constexpr std::array<std::string_view, 5> kCompareCsvTables{"metrics", "changes", "groups",
                                                                   "classes", "kernels"};
std::string compare_csv(const ComparedRuns& runs, std::string_view table);

}  // namespace stepscope
