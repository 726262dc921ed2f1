#include "store/read_only_query.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace stepscope {
namespace {

constexpr const char* kOnlyReads = "sql only reads: the query must be a SELECT";

bool pragma_only_describes(const char* pragma, const char* argument) {
  const auto is_among = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(
        names, [&](const char* name) { return sqlite3_stricmp(name, pragma) == 0; });
  };
  return is_among({"table_info", "table_xinfo", "table_list", "integrity_check", "quick_check"}) ||
         (!argument && is_among({"application_id", "user_version", "page_count", "page_size"}));
}

}  // namespace

ReadOnlyQuery::ReadOnlyQuery(const Database& database, const std::string& sql)
    : database_(&database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_set_authorizer(database.handle(), authorize, this);
  try {
    const char* rest = sql.c_str();
    statement_ = prepare_next(rest);
    if (!statement_) throw Error("the query is empty");
    if (sqlite3_stmt_readonly(statement_.get()) == 0) throw Error(kOnlyReads);
    if (prepare_next(rest)) throw Error("the query holds several statements; give one at a time");
  } catch (...) {
    sqlite3_set_authorizer(database.handle(), nullptr, nullptr);
    throw;
  }
}

ReadOnlyQuery::~ReadOnlyQuery() {
  sqlite3_set_authorizer(database_->handle(), nullptr, nullptr);
}

// Refuses what sqlite3_stmt_readonly lets through.
int ReadOnlyQuery::authorize(void* query, int action, const char* first, const char* second,
                             const char*, const char*) {
  auto& used_names = static_cast<ReadOnlyQuery*>(query)->used_names_;
  if (action == SQLITE_READ || action == SQLITE_FUNCTION) {
    const char* given = action == SQLITE_READ ? first : second;
    std::string name = given ? given : "";
    for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    used_names.insert(name);
  }
  constexpr std::array kRefused{SQLITE_ATTACH, SQLITE_DETACH, SQLITE_TRANSACTION, SQLITE_SAVEPOINT};
  const bool refused = std::ranges::find(kRefused, action) != kRefused.end() ||
                       (action == SQLITE_PRAGMA && !pragma_only_describes(first, second));
  return refused ? SQLITE_DENY : SQLITE_OK;
}

// Null if only space, comments and semicolons are left.
ReadOnlyQuery::Handle ReadOnlyQuery::prepare_next(const char*& sql) const {
  sqlite3_stmt* prepared = nullptr;
  while (!prepared && *sql != '\0') {
    if (sqlite3_prepare_v2(database_->handle(), sql, -1, &prepared, &sql) != SQLITE_OK) {
      throw_failure();
    }
  }
  return {prepared, sqlite3_finalize};
}

void ReadOnlyQuery::throw_failure() const {
  const int code = sqlite3_errcode(database_->handle());
  const std::string cause = sqlite3_errmsg(database_->handle());
  if (code == SQLITE_AUTH || cause.starts_with("cannot modify")) throw Error(kOnlyReads);
  if (code != SQLITE_ERROR) database_->throw_last_error();
  const bool unknown_name = cause.starts_with("no such table") || cause.starts_with("no such col");
  throw Error("the query failed: " + cause +
              (unknown_name ? "; `stepscope sql RUN` lists the views and their columns" : ""));
}

std::vector<std::string> ReadOnlyQuery::column_names() const {
  std::vector<std::string> names(sqlite3_column_count(statement_.get()));
  for (size_t column = 0; column < names.size(); ++column) {
    names[column] = sqlite3_column_name(statement_.get(), static_cast<int>(column));
  }
  return names;
}

bool ReadOnlyQuery::next_row() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) throw_failure();
  return status == SQLITE_ROW;
}

ReadOnlyQuery::Value ReadOnlyQuery::value(int column) const {
  sqlite3_stmt* row = statement_.get();
  const auto bytes_at = [&](const void* start) {
    return std::string_view(static_cast<const char*>(start), sqlite3_column_bytes(row, column));
  };
  switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
      return static_cast<int64_t>(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
      return sqlite3_column_double(row, column);
    case SQLITE_TEXT:
      return bytes_at(sqlite3_column_text(row, column));
    case SQLITE_BLOB:
      return Blob{bytes_at(sqlite3_column_blob(row, column))};
    default:
      return {};
  }
}

}  // namespace stepscope
