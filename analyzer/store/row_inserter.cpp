#include "store/row_inserter.h"

#include <fmt/format.h>

#include <algorithm>

namespace stepscope {
namespace {

constexpr size_t kRowsPerInsert = 64;

}  // namespace

// OR FAIL spares SQLite the journal with which it could undo half a statement.
RowInserter::RowInserter(const Database& database, std::string_view table, std::string_view columns)
    : database_(&database),
      head_(fmt::format("INSERT OR FAIL INTO {} ({}) VALUES ", table, columns)),
      width_(std::ranges::count(columns, ',') + 1),
      insert_many_(prepare_for(kRowsPerInsert)) {}

void RowInserter::add(std::initializer_list<IntegerCell> row) {
  cells_.insert(cells_.end(), row);
  if (cells_.size() == kRowsPerInsert * width_) insert_with(insert_many_);
}

void RowInserter::flush() {
  if (cells_.empty()) return;
  Statement insert_rest = prepare_for(cells_.size() / width_);
  insert_with(insert_rest);
}

Statement RowInserter::prepare_for(size_t rows) const {
  std::string sql = head_ + "(?";
  for (size_t cell = 1; cell < rows * width_; ++cell) sql += cell % width_ == 0 ? "),(?" : ",?";
  return database_->prepare(sql + ")");
}

void RowInserter::insert_with(Statement& statement) {
  int parameter = 0;
  for (const IntegerCell& cell : cells_) statement.bind_at(++parameter, cell);
  statement.next_row();
  statement.reset();
  cells_.clear();
}

}  // namespace stepscope
