#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "history/dates.h"

namespace stepscope {

struct CsvOptions {
  std::string value_heading = "value";
  std::optional<DateOrder> date_order;  // Needed only where the file leaves them open.
  std::optional<char> decimal_mark;
};

struct CsvResult {
  std::string commit;
  std::string message;
  int64_t time_s = 0;
  double value = 0;
};

struct CsvResults {
  std::vector<CsvResult> results;  // Oldest first.
  std::string unit;                // If the file names one.
  std::vector<std::string> warnings;
};

// Reads a table of commit, time and value as spreadsheets and people save it. Throws Error, naming
// the line, for anything that it would have to guess.
CsvResults read_csv_results(const std::filesystem::path& file, const CsvOptions& options = {});

}  // namespace stepscope
