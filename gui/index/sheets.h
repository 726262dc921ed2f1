#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/group.h"
#include "index/event_facts.h"
#include "index/look.h"

// The analyzer's figures, formatted for the panels.
namespace stepscope::gui {

struct SheetCell {
  std::string text;
  std::optional<double> number;  // To sort by.
  std::optional<double> bar;     // Its length, up to 1. Negative for a saving.
  std::optional<Paint> swatch;
  std::string tip;
};

struct SheetRow {
  size_t id = 0;  // What the row stands for: a kernel kind or a group.
  std::vector<SheetCell> cells;
  bool is_heading = false;
};

struct SheetColumn {
  std::string heading;
  bool holds_text = false;
  bool holds_change = false;
};

struct Sheet {
  std::string caption;
  std::vector<SheetColumn> columns;
  std::vector<SheetRow> rows;
};

struct ScopeSheets {
  Sheet kernels;
  Sheet budget;
  const Run* run = nullptr;
};

// Of `span` if there is one, or else of the step.
ScopeSheets sheets_of_scope(const Figures& figures, std::optional<size_t> step,
                            std::optional<TimeSpan> span);

// The largest change first.
Sheet sheet_of_groups(const std::vector<Group>& groups);
std::vector<Fact> facts_of_group(const Group& group);

// What `stepscope compare` concludes from all steady steps.
std::string verdict_of(const Figures& base, const Figures& candidate);

}  // namespace stepscope::gui
