#include "store/stored_table.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "base/error.h"

namespace stepscope {
namespace {

Statement select_stored_rows(const Database& database, std::string_view table,
                             std::string_view columns) {
  require_stored_table(database, table);
  return database.prepare(fmt::format("SELECT {} FROM {} ORDER BY rowid", columns, table));
}

}  // namespace

void throw_damaged_recording(const Database& database, std::string_view cause) {
  throw Error(database.name(), fmt::format("the recording is damaged: {}", cause));
}

void require_stored_table(const Database& database, std::string_view table) {
  if (!database.has_table(table)) {
    throw_damaged_recording(database, fmt::format("it has no table {}", table));
  }
}

StoredTable::StoredTable(const Database& database, std::string_view table, std::string_view columns)
    : database_(&database), table_(table), rows_(select_stored_rows(database, table, columns)) {}

bool StoredTable::next_numbered_row() {
  if (!next_row()) return false;
  if (rows_.integer(0) != next_id_) {
    throw_damaged_recording(*database_, fmt::format("{} lacks row {}", table_, next_id_));
  }
  ++next_id_;
  return true;
}

int64_t StoredTable::integer(int column, int64_t if_null) const {
  return is_null(column) ? if_null : rows_.integer(column);
}

int32_t StoredTable::small_integer(int column, int32_t if_null) const {
  return static_cast<int32_t>(integer(column, if_null));
}

std::optional<int64_t> StoredTable::optional_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional(rows_.integer(column));
}

Index StoredTable::reference(int column, const IndexById& indices) const {
  const auto known = indices.find(integer(column, -1));
  if (known == indices.end()) throw_impossible(column);
  return known->second;
}

void StoredTable::throw_impossible(int column) const {
  throw_damaged_recording(*database_, fmt::format("{}.{} holds an impossible value", table_,
                                                  sqlite3_column_name(rows_.handle(), column)));
}

}  // namespace stepscope
