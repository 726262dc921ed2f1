#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "history/csv_table.h"

namespace stepscope {

// Where a file's results are. Columns count from 0.
struct CsvLayout {
  char separator = ',';
  CsvRow header;
  size_t commit = 0;
  size_t time = 0;
  size_t value = 0;
  std::optional<size_t> date;  // If there is one beside `time`.
  std::optional<size_t> message;
  std::string unit;  // From a heading such as "Value (ms)".
};

// Finds the header among the first rows, whatever the separator. Throws Error, naming the column
// that is missing or doubled.
CsvLayout find_csv_layout(std::string_view text, const std::string& value_heading,
                          const std::filesystem::path& file);

}  // namespace stepscope
