#include "history/csv_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "base/utf8.h"
#include "history/csv_layout.h"
#include "history/csv_numbers.h"

namespace stepscope {
namespace {

// A whole column under one convention, up to the first cell that breaks it.
template <typename Parse>
auto read_column(const std::vector<std::string>& cells, Parse parse) {
  std::vector<typename decltype(parse(cells.front()))::value_type> values;
  for (const std::string& cell : cells) {
    auto value = parse(cell);
    if (!value) break;
    values.push_back(std::move(*value));
  }
  return values;
}

// Where two readings of a column first part, if both get through all of it.
template <typename Values>
std::optional<size_t> first_ambiguous(const Values& one, const Values& other, size_t rows) {
  if (one.size() < rows || other.size() < rows || one == other) return std::nullopt;
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string::npos;
}

class CsvResultReader {
 public:
  CsvResultReader(std::filesystem::path file, CsvOptions options)
      : file_(std::move(file)), options_(std::move(options)) {}

  CsvResults read() {
    const std::string text = read_text_file(file_);
    layout_ = find_csv_layout(text, options_.value_heading, file_);
    found_.unit = layout_.unit;
    for (CsvRow& row : split_csv(text, layout_.separator)) {
      if (row.line > layout_.header.line) take_row(std::move(row));
    }
    if (lines_.empty()) throw Error(file_, "has a header but no results");
    if (!lines_without_value_.empty()) {
      found_.warnings.push_back(fmt::format("left out {} without a value, the first on line {}",
                                            count_of(lines_without_value_.size(), "row"),
                                            lines_without_value_.front()));
    }
    read_times();
    read_values();
    // Rows of one day keep their order, so a file that lists the newest first is turned round.
    std::vector<CsvResult>& results = found_.results;
    if (results.front().time_s > results.back().time_s) std::ranges::reverse(results);
    std::ranges::stable_sort(results, {}, &CsvResult::time_s);
    return std::move(found_);
  }

 private:
  [[noreturn]] void refuse(size_t line, std::string_view cell, std::string_view cause) const {
    throw Error(file_, fmt::format("line {}: '{}' {}", line, ellipsize(cell, 60), cause));
  }

  // Comments, repeated headers, a row of units and totals.
  bool is_decoration(const CsvRow& row) {
    static const std::set<std::string> summaries{"total", "totals", "grand total", "sum", "average",
                                                 "mean",  "median", "min",         "max"};
    const std::string& first = row.cells[0];
    const bool is_comment = first.starts_with('#') && !has_digit(first.substr(0, 2));  // Not "#12".
    if (is_comment || first.starts_with("```") || row.cells == layout_.header.cells) return true;
    if (has_digit(row.cells[layout_.time])) return false;
    const auto is_summary = [](const std::string& cell) {
      return summaries.contains(ascii_lowercase(cell.substr(0, cell.find(':'))));
    };
    const bool is_unit_row = lines_.empty() && !has_digit(row.cells[layout_.value]);
    if (!is_unit_row && std::ranges::none_of(row.cells, is_summary)) return false;
    found_.warnings.push_back(fmt::format("left out line {}, which is not a result", row.line));
    return true;
  }

  void take_row(CsvRow row) {
    const size_t width = layout_.header.cells.size();
    while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
    row.cells.resize(std::max(width, row.cells.size()));
    if (is_decoration(row)) return;
    if (row.cells.size() > width) {
      refuse(row.line, row.cells.back(),
             fmt::format("lies beyond the header's {} columns; a cell that holds '{}', such as a "
                         "number with a decimal comma, needs quotes",
                         width, layout_.separator));
    }
    if (means_no_value(row.cells[layout_.value])) {
      lines_without_value_.push_back(row.line);
      return;
    }
    if (row.cells[layout_.commit].empty())
      refuse(row.line, row.cells[layout_.value], "has no commit");
    const std::string& time = row.cells[layout_.time];
    const bool needs_date = layout_.date && time.find(':') <= 2;
    times_.push_back(needs_date ? row.cells[*layout_.date] + " " + time : time);
    values_.push_back(row.cells[layout_.value]);
    lines_.push_back(row.line);
    found_.results.push_back(
        {row.cells[layout_.commit], layout_.message ? row.cells[*layout_.message] : ""});
  }

  void read_times() {
    const auto in_order = [&](DateOrder order) {
      return read_column(times_, [&](const std::string& cell) {
        return parse_time(cell, options_.date_order.value_or(order));
      });
    };
    const auto day_first = in_order(DateOrder::kDayFirst);
    const auto month_first = in_order(DateOrder::kMonthFirst);
    if (const auto row = first_ambiguous(day_first, month_first, lines_.size())) {
      refuse(lines_[*row], times_[*row],
             "is an ambiguous date: no row shows whether the day or the month comes first. Add "
             "--date-order dmy or --date-order mdy");
    }
    const auto& times_s = day_first.size() >= month_first.size() ? day_first : month_first;
    if (const size_t row = times_s.size(); row < lines_.size()) {
      refuse(
          lines_[row], times_[row],
          "in the time column is not a date like the others (2024-01-31T09:30:00Z always works)");
    }
    for (size_t row = 0; row < lines_.size(); ++row) found_.results[row].time_s = times_s[row];
  }

  std::vector<Quantity> read_quantities() {
    const auto with_mark = [&](char mark) {
      return read_column(values_, [&](const std::string& cell) {
        return parse_quantity(cell, options_.decimal_mark.value_or(mark));
      });
    };
    auto with_point = with_mark('.');
    auto with_comma = with_mark(',');
    const auto row = first_ambiguous(with_point, with_comma, lines_.size());
    if (!row) return with_point.size() >= with_comma.size() ? with_point : with_comma;
    // Every mark has three digits after it. Semicolons are the sign of decimal commas.
    const bool has_comma = values_[*row].find(',') != std::string::npos;
    if (has_comma && layout_.separator != ';') {
      refuse(lines_[*row], values_[*row],
             "is an ambiguous number: its comma may mark decimals or thousands. Add --decimal "
             "comma or --decimal point");
    }
    if (!has_comma && layout_.separator == ';') {
      found_.warnings.push_back(fmt::format(
          "line {}: '{}' is ambiguous, and was read with a decimal point. If the point marks "
          "thousands, import into a new history with --decimal comma",
          lines_[*row], values_[*row]));
    }
    return has_comma ? with_comma : with_point;
  }

  void read_values() {
    const std::vector<Quantity> quantities = read_quantities();
    if (const size_t row = quantities.size(); row < lines_.size()) {
      refuse(lines_[row], values_[row], "in the value column is not a number like the others");
    }
    const std::string& unit = quantities.front().unit;
    for (size_t row = 0; row < lines_.size(); ++row) {
      if (quantities[row].unit != unit) {
        refuse(lines_[row], values_[row],
               fmt::format("is not in the same unit as '{}' on line {}", values_[0], lines_[0]));
      }
      found_.results[row].value = quantities[row].value;
    }
    if (!unit.empty()) found_.unit = unit;
  }

  std::filesystem::path file_;
  CsvOptions options_;
  CsvLayout layout_;
  CsvResults found_;
  std::vector<size_t> lines_;  // These three have one entry for each result.
  std::vector<std::string> times_;
  std::vector<std::string> values_;
  std::vector<size_t> lines_without_value_;
};

}  // namespace

CsvResults read_csv_results(const std::filesystem::path& file, const CsvOptions& options) {
  return CsvResultReader(file, options).read();
}

}  // namespace stepscope
