#include "base/table.h"

#include <algorithm>
#include <numeric>

#include "base/escape.h"
#include "base/utf8.h"

namespace stepscope {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestName = 12;

}  // namespace

void Table::add_row(std::vector<Cell> cells) {
  cells.resize(columns_.size(), "");
  rows_.push_back(std::move(cells));
}

std::vector<Cell> Table::headings() const {
  std::vector<Cell> cells;
  cells.reserve(columns_.size());
  for (const Column& column : columns_) cells.emplace_back(column.heading, Tone::kFaint);
  return cells;
}

std::vector<size_t> Table::widths_within(size_t available) const {
  std::vector<size_t> widths;
  for (size_t column = 0; column < columns_.size(); ++column) {
    size_t width = display_width(terminal_text(columns_[column].heading));
    for (const auto& row : rows_) {
      width = std::max(width, display_width(terminal_text(row[column].text)));
    }
    widths.push_back(columns_[column].kind == ColumnKind::kName ? std::min(width, available)
                                                                : width);
  }
  size_t total = std::accumulate(widths.begin(), widths.end(), kColumnGap * (widths.size() - 1));
  for (; total > available; --total) {
    size_t* widest = nullptr;
    for (size_t column = 0; column < columns_.size(); ++column) {
      const size_t to_beat = widest ? *widest : kNarrowestName;
      if (columns_[column].kind == ColumnKind::kName && widths[column] > to_beat) {
        widest = &widths[column];
      }
    }
    if (!widest) break;
    --*widest;
  }
  return widths;
}

std::string Table::text(const Terminal& terminal, size_t indent) const {
  const std::vector<size_t> widths = widths_within(terminal.columns - indent);
  const auto line_of = [&](const std::vector<Cell>& cells) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string shown = ellipsize(terminal_text(cells[column].text), widths[column]);
      const std::string padding(widths[column] - display_width(shown), ' ');
      const std::string painted = terminal.paint(shown, cells[column].tone);
      line += columns_[column].kind == ColumnKind::kNumber ? padding + painted : painted + padding;
      line.append(kColumnGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line + '\n';
  };
  const bool has_headings =
      std::ranges::any_of(columns_, [](const Column& column) { return !column.heading.empty(); });
  std::string lines = has_headings ? line_of(headings()) : "";
  for (const auto& row : rows_) lines += line_of(row);
  return lines;
}

std::string Table::markdown() const {
  const auto line_of = [](const std::vector<Cell>& cells) {
    std::string line = "|";
    for (const Cell& cell : cells) line += " " + markdown_text(cell.text) + " |";
    return line + '\n';
  };
  std::string lines = line_of(headings()) + "|";
  for (const Column& column : columns_)
    lines += column.kind == ColumnKind::kNumber ? "--:|" : "---|";
  lines += '\n';
  for (const auto& row : rows_) lines += line_of(row);
  return lines;
}

std::string Table::csv() const {
  const auto line_of = [&](const std::vector<Cell>& cells) {
    std::string line;
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string& text = cells[column].text;
      const bool is_figure = columns_[column].kind == ColumnKind::kNumber &&
                             text.find_first_not_of("0123456789.e+-") == std::string::npos;
      line += (column > 0 ? "," : "") + (is_figure ? text : csv_text(text));
    }
    return line + '\n';
  };
  std::string lines = line_of(headings());
  for (const auto& row : rows_) lines += line_of(row);
  return lines;
}

}  // namespace stepscope
