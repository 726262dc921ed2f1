#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/sqlite.h"
#include "store/row_decoder.h"

namespace stepscope {

// Reads integer columns of a large table. It decodes the file's pages itself, since SQLite's
// interpreter would take most of the time of a report, and asks SQLite for any unusual row or
// table. The database must be open as immutable.
class TableScan {
 public:
  // The table must exist, and its name must not come from the file. A column that it lacks is NULL.
  TableScan(const Database& database, std::string table,
            const std::vector<std::string_view>& columns);

  bool has_all_columns() const { return has_all_columns_; }

  // At least the number of rows, and never out of proportion to the file.
  size_t most_rows() const { return most_rows_; }

  // Calls `visit(const int64_t* cells)` for each row, in order. It must not use the database.
  template <typename Visit>
  void for_each_row(const Progress& progress, std::string_view stage, Visit visit) const {
    size_t rows_done = 0;
    for_each_block([&](std::span<const int64_t> cells) {
      for (size_t at = 0; at < cells.size(); at += stride_) visit(&cells[at]);
      rows_done += cells.size() / stride_;
      report_progress(progress, stage, rows_done / std::max<double>(most_rows_, 1));
    });
  }

 private:
  using VisitBlock = std::function<void(std::span<const int64_t> cells)>;

  void find_columns(const std::vector<std::string_view>& columns);
  void count_rows();
  void for_each_block(const VisitBlock& visit) const;
  void decode_pages(const VisitBlock& visit) const;
  void copy_row(const Statement& row, int64_t* cells) const;

  const Database* database_;
  std::string table_;
  size_t stride_;  // The columns, and one more cell that takes those that nobody asked for.
  std::string select_;
  std::vector<size_t> targets_;  // The cell for each of the table's columns.
  std::optional<size_t> key_target_;
  int64_t root_page_ = 0;  // 0 if only SQLite can read the table.
  bool has_all_columns_ = true;
  size_t most_rows_ = 0;
};

}  // namespace stepscope
