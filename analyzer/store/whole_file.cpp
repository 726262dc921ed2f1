#include "store/whole_file.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <array>
#include <fstream>

#include "base/error.h"
#include "base/sqlite.h"
#include "base/units.h"

namespace stepscope {

// The header's layout: https://www.sqlite.org/fileformat.html#the_database_header
void require_whole_file(const Database& database) {
  std::ifstream file(sqlite3_db_filename(database.handle(), "main"), std::ios::binary);
  std::array<char, 100> header{};
  file.read(header.data(), header.size());
  if (!std::string_view(header.data(), header.size()).starts_with(kSqliteSignature)) return;
  if (!file) throw Error(database.name(), "the file is cut short within its SQLite header");

  const auto number_at = [&](size_t offset, size_t bytes) {
    int64_t number = 0;
    for (size_t at = offset; at < offset + bytes; ++at) {
      number = number * 256 + static_cast<unsigned char>(header[at]);
    }
    return number;
  };
  const bool page_count_is_current = number_at(24, 4) == number_at(92, 4);
  const int64_t page_bytes = number_at(16, 2) == 1 ? 65'536 : number_at(16, 2);
  const int64_t expected_bytes = page_bytes * number_at(28, 4);
  const int64_t actual_bytes = file.seekg(0, std::ios::end).tellg();
  if (page_count_is_current && actual_bytes < expected_bytes) {
    throw Error(database.name(),
                fmt::format("the file is cut short: it has {} of its {} bytes",
                            format_count(actual_bytes), format_count(expected_bytes)));
  }
}

}  // namespace stepscope
