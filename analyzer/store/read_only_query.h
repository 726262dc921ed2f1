#pragma once

#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/sqlite.h"

namespace stepscope {

// A user's SQL: one statement that can change nothing and open no other file.
class ReadOnlyQuery {
 public:
  using Value = std::variant<std::monostate, int64_t, double, std::string_view, Blob>;

  // Throws Error for anything else. The database must outlive the query.
  ReadOnlyQuery(const Database& database, const std::string& sql);
  ~ReadOnlyQuery();
  ReadOnlyQuery(const ReadOnlyQuery&) = delete;
  ReadOnlyQuery& operator=(const ReadOnlyQuery&) = delete;

  // Whether it reads the table, or calls the function, of that name.
  bool uses(const std::string& name) const { return used_names_.contains(name); }

  std::vector<std::string> column_names() const;
  bool next_row();
  Value value(int column) const;  // Text and blobs last until the next row.

 private:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static int authorize(void* query, int action, const char* first, const char* second, const char*,
                       const char*);
  Handle prepare_next(const char*& sql) const;
  [[noreturn]] void throw_failure() const;

  const Database* database_;
  std::set<std::string> used_names_;
  Handle statement_;
};

}  // namespace stepscope
