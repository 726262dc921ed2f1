#include "base/units.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <span>

namespace stepscope {
namespace {

// `units` rise by factors of 1,000.
std::string format_scaled(double value, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const double size = std::abs(value);
  if (unit == 0 || size >= 99.95) return format_count(std::round(value)) + " " + units[unit].data();
  return fmt::format("{:.{}f} {}", value, size >= 9.995 ? 1 : 2, units[unit]);
}

}  // namespace

std::string format_duration(double ns) {
  static constexpr std::array<std::string_view, 4> kUnits{"ns", "µs", "ms", "s"};
  return format_scaled(ns, kUnits);
}

std::string format_bytes(double bytes) {
  static constexpr std::array<std::string_view, 5> kUnits{"B", "kB", "MB", "GB", "TB"};
  return format_scaled(bytes, kUnits);
}

std::string format_count(double count) {
  const double size = std::abs(count);
  if (size < 100 && std::abs(size - std::round(size)) >= 0.05) return fmt::format("{:.1f}", count);
  std::string digits = fmt::format("{:.0f}", size);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return count <= -0.5 ? "-" + digits : digits;
}

std::string format_percent(double fraction) {
  const double percent = fraction * 100;
  if (std::abs(percent) < 0.05) return "0%";
  if (std::abs(percent) < 9.95) return fmt::format("{:.1f}%", percent);
  return format_count(std::round(percent)) + "%";
}

std::string format_change(double fraction) {
  return (fraction >= 0.0005 ? "+" : "") + format_percent(fraction);
}

std::string count_of(double count, std::string_view singular, std::string_view plural) {
  const std::string number = format_count(count);
  if (number == "1") return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", number, singular)
                        : fmt::format("{} {}", number, plural);
}

}  // namespace stepscope
