#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/sqlite.h"
#include "model/intern_table.h"

// Reading a recording's tables without trusting them.
namespace stepscope {

[[noreturn]] void throw_damaged_recording(const Database& database, std::string_view cause);

// Throws Error unless the recording has a real table of that name.
void require_stored_table(const Database& database, std::string_view table);

// The rows of a small table in order. A cell that makes no sense throws Error.
class StoredTable {
 public:
  StoredTable(const Database& database, std::string_view table, std::string_view columns);

  bool next_row() { return rows_.next_row(); }
  // For a table that others refer to: its first column is the id, which counts up from 0.
  bool next_numbered_row();

  bool is_null(int column) const { return rows_.is_null(column); }
  std::string_view text(int column) const { return rows_.text(column); }
  int64_t integer(int column, int64_t if_null = 0) const;
  int32_t small_integer(int column, int32_t if_null = 0) const;
  std::optional<int64_t> optional_integer(int column) const;

  // The trace's index for the id in that column, given the index for each id.
  Index reference(int column, const std::vector<Index>& indices) const {
    return indices[position_below(column, indices.size())];
  }

  template <typename Enum>
  Enum enum_value(int column, std::span<const std::string_view> names) const {
    return static_cast<Enum>(position_below(column, names.size()));
  }

 private:
  size_t position_below(int column, size_t limit) const;

  const Database* database_;
  std::string_view table_;
  Statement rows_;
  int64_t next_id_ = 0;
};

}  // namespace stepscope
