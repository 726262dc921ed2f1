#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/sqlite.h"

namespace stepscope {

// Stands for NULL in a row of integers.
inline constexpr int64_t kNullCell = std::numeric_limits<int64_t>::min();

// Reads integer columns of a large table, several times as fast as stepping through a statement.
// Other threads decode blocks of rows ahead; the caller sees them in order, on its own thread.
// Nobody may be writing to the file.
class TableScan {
 public:
  // `table` and `columns` are SQL, so they must not come from the file.
  TableScan(const Database& database, std::string table, std::vector<std::string> columns);

  // At least the number of rows, and never out of proportion to the file.
  size_t most_rows() const { return most_rows_; }

  // Calls `visit(const int64_t* cells)` for each row.
  template <typename Visit>
  void for_each_row(const Progress& progress, std::string_view stage, Visit visit) const {
    const size_t width = columns_.size();
    for_each_block([&](std::span<const int64_t> cells, double fraction_done) {
      for (size_t at = 0; at < cells.size(); at += width) visit(&cells[at]);
      report_progress(progress, stage, fraction_done);
    });
  }

 private:
  using VisitBlock = std::function<void(std::span<const int64_t> cells, double fraction_done)>;
  void for_each_block(const VisitBlock& visit) const;

  const Database* database_;
  std::string table_;
  std::vector<std::string> columns_;
  bool has_row_ids_ = false;
  int64_t first_row_id_ = 0;
  int64_t last_row_id_ = 0;
  size_t most_rows_ = 0;
};

}  // namespace stepscope
