#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "base/table.h"

namespace stepscope {

// Builds a table by naming each cell's column as it is filled. What is unknown stays empty.
class CsvSheet {
 public:
  void text(std::string_view heading, std::string_view value) {
    add(heading, ColumnKind::kLabel, std::string(value));
  }

  template <typename Number>
  void number(std::string_view heading, std::optional<Number> value) {
    add(heading, ColumnKind::kNumber, value ? fmt::format("{}", *value) : "");
  }
  void number(std::string_view heading, int64_t value) { number(heading, std::optional(value)); }

  // The first row only gives the columns, so that a table with no rows has them too.
  void end_row() {
    if (table_) {
      table_->add_row(std::move(cells_));
    } else {
      table_.emplace(std::move(columns_));
    }
    cells_.clear();
  }

  std::string csv() const { return table_->csv(); }

 private:
  void add(std::string_view heading, ColumnKind kind, std::string value) {
    if (!table_) columns_.push_back({std::string(heading), kind});
    cells_.emplace_back(std::move(value));
  }

  std::vector<Column> columns_;
  std::vector<Cell> cells_;
  std::optional<Table> table_;
};

template <typename Value>
std::optional<Value> only_if(bool known, Value value) {
  return known ? std::optional(value) : std::nullopt;
}

}  // namespace stepscope
