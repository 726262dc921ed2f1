#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

// How to read 01/02/2024.
enum class DateOrder { kDayFirst, kMonthFirst };

// Seconds since 1970, from ISO 8601, git's and email's forms, dates with slashes, dots or an
// English month, Unix times in any unit, or a spreadsheet's day number. No zone means UTC.
std::optional<int64_t> parse_time(std::string_view text, DateOrder order);

// For a flag. Throws Error if the text is no time, or could be two.
int64_t parse_time_argument(const std::string& text);

std::string format_date(int64_t time_s);       // "2024-01-31"
std::string format_timestamp(int64_t time_s);  // "2024-01-31T09:30:00Z"

int64_t current_time_s();

}  // namespace stepscope
