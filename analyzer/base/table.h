#pragma once

#include <string>
#include <vector>

#include "base/terminal.h"

namespace stepscope {

enum class ColumnKind {
  kLabel,   // Left-aligned, and kept whole.
  kName,    // Left-aligned, and shortened if the terminal is too narrow.
  kNumber,  // Right-aligned. Our own figures, so CSV does not guard a leading minus.
};

struct Column {
  std::string heading;
  ColumnKind kind = ColumnKind::kNumber;
};

struct Cell {
  Cell(std::string content, Tone shade = Tone::kPlain) : text(std::move(content)), tone(shade) {}
  Cell(const char* content) : text(content) {}

  std::string text;
  Tone tone = Tone::kPlain;
};

// Rows of raw text. Each output escapes them in its own way.
class Table {
 public:
  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // Missing cells at the end are empty.
  void add_row(std::vector<Cell> cells);
  bool empty() const { return rows_.empty(); }

  std::string text(const Terminal& terminal, size_t indent = 2) const;
  std::string markdown() const;
  std::string csv() const;

 private:
  std::vector<Cell> headings() const;
  std::vector<size_t> widths_within(size_t available) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace stepscope
