#include "history/dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cmath>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/utf8.h"
#include "history/csv_table.h"

namespace stepscope {
namespace {

constexpr int64_t kDaySeconds = 86'400;
constexpr std::string_view kDecimalDigits = "0123456789";

// Removes up to `most` leading digits, and returns their value.
std::optional<int> take_digits(std::string_view& text, size_t most) {
  const size_t count = std::min({text.find_first_not_of(kDecimalDigits), text.size(), most});
  if (count == 0) return std::nullopt;
  int value = 0;
  for (const char digit : text.substr(0, count)) value = 10 * value + (digit - '0');
  text.remove_prefix(count);
  return value;
}

bool take_word(std::string_view& text, std::string_view word) {
  const std::string_view rest = trim_cell(text);
  if (!rest.starts_with(word)) return false;
  text = rest.substr(word.size());
  return true;
}

// Names that mean one thing only, which CST and IST do not.
std::optional<int64_t> take_zone_seconds(std::string_view& text) {
  static constexpr std::array<std::pair<std::string_view, int>, 13> kZoneHours{{{"z", 0},
                                                                                {"utc", 0},
                                                                                {"gmt", 0},
                                                                                {"cet", 1},
                                                                                {"cest", 2},
                                                                                {"jst", 9},
                                                                                {"est", -5},
                                                                                {"edt", -4},
                                                                                {"cdt", -5},
                                                                                {"mst", -7},
                                                                                {"mdt", -6},
                                                                                {"pst", -8},
                                                                                {"pdt", -7}}};
  int64_t named_s = 0;
  for (const auto& [name, hours] : kZoneHours) {
    if (take_word(text, name)) named_s = hours * 3600;
  }
  const bool west = take_word(text, "-");
  if (!west && !take_word(text, "+")) return named_s;
  const auto hours = take_digits(text, 2);
  take_word(text, ":");
  const int minutes = take_digits(text, 2).value_or(0);
  if (!hours || *hours > 14 || minutes > 59) return std::nullopt;
  return (*hours * 3600 + minutes * 60) * (west ? -1 : 1);
}

// "9:30", "09:30:15.25 pm +01:00" or "093015z", as seconds after midnight in UTC.
std::optional<int64_t> take_clock_seconds(std::string_view& text) {
  auto hour = take_digits(text, 2);
  take_word(text, ":");
  const auto minute = take_digits(text, 2);
  take_word(text, ":");
  const int second = take_digits(text, 2).value_or(0);
  if (text.starts_with('.') || text.starts_with(',')) {
    text.remove_prefix(std::min(text.find_first_not_of(kDecimalDigits, 1), text.size()));
  }
  if (!hour || !minute || *hour > 23 || *minute > 59 || second > 60) return std::nullopt;
  take_word(text, "\u202F");  // Newer locale data puts this space before AM and PM.
  if (take_word(text, "am")) hour = *hour % 12;
  if (take_word(text, "pm")) hour = *hour % 12 + 12;
  const auto zone_s = take_zone_seconds(text);
  if (!zone_s) return std::nullopt;
  return *hour * 3600 + *minute * 60 + second - *zone_s;
}

// The position of the name that `word` abbreviates, counting from 1, or 0.
int calendar_name_number(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

struct DateParts {
  std::vector<int> numbers;
  int named_month = 0;
};

std::optional<DateParts> split_date(std::string_view text) {
  static constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  static constexpr std::array<std::string_view, 7> kWeekdays{
      "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
  static constexpr std::array<std::string_view, 7> kFillers{"t",  "at", "of", "st",
                                                            "nd", "rd", "th"};
  DateParts parts;
  while (!text.empty()) {
    const std::string_view word =
        text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    if (const auto number = take_digits(text, 9)) {
      parts.numbers.push_back(*number);
      continue;
    }
    text.remove_prefix(std::max<size_t>(word.size(), 1));
    if (const int month = calendar_name_number(word, kMonths)) {
      parts.named_month = month;
    } else if (!word.empty() && calendar_name_number(word, kWeekdays) == 0 &&
               std::ranges::find(kFillers, word) == kFillers.end()) {
      return std::nullopt;
    }
  }
  return parts;
}

std::optional<int64_t> midnight_seconds(int year, int month, int day) {
  if (year < 100) year += year < 70 ? 2000 : 1900;
  if (year < 1970 || year > 9999 || month > 12 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * kDaySeconds;
}

std::optional<int64_t> date_seconds(std::string_view text, DateOrder order) {
  const auto parts = split_date(text);
  if (!parts) return std::nullopt;
  const std::vector<int>& n = parts->numbers;
  if (parts->named_month != 0) {
    if (n.size() != 2) return std::nullopt;
    return n[0] > 31 ? midnight_seconds(n[0], parts->named_month, n[1])
                     : midnight_seconds(n[1], parts->named_month, n[0]);
  }
  if (n.size() == 1 && n[0] > 10'000'000) {
    return midnight_seconds(n[0] / 10'000, n[0] / 100 % 100, n[0] % 100);
  }
  if (n.size() != 3) return std::nullopt;
  if (n[0] > 31) return midnight_seconds(n[0], n[1], n[2]);
  // Nobody who writes dots puts the month first.
  const bool day_first = order == DateOrder::kDayFirst || text.find('.') != std::string::npos;
  return day_first ? midnight_seconds(n[2], n[1], n[0]) : midnight_seconds(n[2], n[0], n[1]);
}

// The ranges do not overlap for any date since 1973.
std::optional<int64_t> numeric_time_seconds(double number) {
  constexpr double kSpreadsheetDayOf1970 = 25'569;
  if (number >= kSpreadsheetDayOf1970 && number < 100'000) {
    return std::llround((number - kSpreadsheetDayOf1970) * kDaySeconds);
  }
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    const double seconds = number / per_second;
    if (seconds >= 1e8 && seconds < 1e10) return static_cast<int64_t>(seconds);
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_time(std::string_view text, DateOrder order) {
  const std::string lower = ascii_lowercase(trim_cell(text));
  // 202401051430 is a date and a time, rather than milliseconds in 1976.
  if ((lower.size() == 12 || lower.size() == 14) && lower.starts_with("20") &&
      lower.find_first_not_of(kDecimalDigits) == std::string::npos) {
    const std::string seconds = lower.size() == 14 ? lower.substr(12) : "00";
    return parse_time(
        fmt::format("{}-{}-{} {}:{}:{}", lower.substr(0, 4), lower.substr(4, 2), lower.substr(6, 2),
                    lower.substr(8, 2), lower.substr(10, 2), seconds),
        order);
  }
  std::string plain = lower;
  std::ranges::replace(plain, ',', '.');
  double number = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), number).ptr ==
      plain.data() + plain.size()) {
    if (const auto seconds = numeric_time_seconds(number)) return seconds;
  }
  size_t clock_at = lower.find(':');
  if (clock_at != std::string::npos) {
    clock_at = lower.find_last_not_of(kDecimalDigits, clock_at - 1) + 1;
  } else if (lower.find_first_not_of(kDecimalDigits) == 8 && lower[8] == 't') {
    clock_at = 9;
  } else {
    return date_seconds(lower, order);
  }
  std::string_view rest = std::string_view(lower).substr(clock_at);
  const auto clock_s = take_clock_seconds(rest);
  std::string date = lower.substr(0, clock_at);
  // git puts the year between the clock and the zone.
  std::string_view after = trim_cell(rest);
  if (const auto year = take_digits(after, 4); year > 1000) date += fmt::format(" {}", *year);
  const auto zone_s = take_zone_seconds(after);
  const auto date_s = date_seconds(date, order);
  if (!clock_s || !zone_s || !date_s || !after.empty()) return std::nullopt;
  return *date_s + *clock_s - *zone_s;
}

int64_t parse_time_argument(const std::string& text) {
  const auto day_first = parse_time(text, DateOrder::kDayFirst);
  const auto month_first = parse_time(text, DateOrder::kMonthFirst);
  const bool ambiguous = day_first && month_first && day_first != month_first;
  if (ambiguous || (!day_first && !month_first)) {
    throw Error(fmt::format("'{}' is {}; write it like 2024-01-31T09:30:00Z", text,
                            ambiguous ? "an ambiguous date" : "not a time"));
  }
  return day_first ? *day_first : *month_first;
}

std::string format_date(int64_t time_s) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(time_s / kDaySeconds))};
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string format_timestamp(int64_t time_s) {
  return fmt::format("{}T{:02}:{:02}:{:02}Z", format_date(time_s), time_s % kDaySeconds / 3600,
                     time_s / 60 % 60, time_s % 60);
}

int64_t current_time_s() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace stepscope
