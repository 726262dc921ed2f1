#include "index/viewport.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stepscope::gui {
namespace {

constexpr double kShortestViewNs = 50;

int64_t round_interval_from(double least_ns) {
  for (int64_t decade = 1;; decade *= 10) {
    for (const int64_t interval : {decade, 2 * decade, 5 * decade}) {
      if (static_cast<double>(interval) >= least_ns || decade > INT64_MAX / 100) return interval;
    }
  }
}

std::string tick_label(int64_t time_ns, int64_t interval_ns, double farthest_ns) {
  if (time_ns == 0) return "0";
  int64_t unit_ns = 1;
  const char* unit = "ns";
  for (const char* larger : {"µs", "ms", "s"}) {
    if (farthest_ns < 1000 * static_cast<double>(unit_ns)) break;
    unit_ns *= 1000;
    unit = larger;
  }
  int decimals = 0;
  int64_t digit_ns = unit_ns;
  for (; interval_ns % digit_ns != 0; digit_ns /= 10) ++decimals;
  const int64_t size_ns = std::abs(time_ns);
  const std::string fraction =
      decimals == 0 ? "" : fmt::format(".{:0{}}", size_ns % unit_ns / digit_ns, decimals);
  return fmt::format("{}{}{} {}", time_ns < 0 ? "−" : "", size_ns / unit_ns, fraction, unit);
}

}  // namespace

Viewport Viewport::around(TimeSpan span, double margin) {
  const double length_ns = std::max(kShortestViewNs, static_cast<double>(span.duration_ns()));
  const double middle_ns =
      static_cast<double>(span.start_ns) + static_cast<double>(span.duration_ns()) / 2;
  return {middle_ns - length_ns * (0.5 + margin), middle_ns + length_ns * (0.5 + margin)};
}

Viewport Viewport::zoomed(double factor, double anchor) const {
  const double fixed_ns = start_ns + anchor * length_ns();
  const double new_length_ns = std::max(kShortestViewNs, length_ns() / factor);
  return {fixed_ns - anchor * new_length_ns, fixed_ns + (1 - anchor) * new_length_ns};
}

Viewport Viewport::panned(double lengths) const {
  return {start_ns + lengths * length_ns(), end_ns + lengths * length_ns()};
}

Viewport Viewport::kept_near(TimeSpan bounds) const {
  if (const Viewport all = around(bounds, 0.05); length_ns() >= all.length_ns()) return all;
  const double half_ns = length_ns() / 2;
  if (const auto first_ns = static_cast<double>(bounds.start_ns); start_ns + half_ns < first_ns) {
    return {first_ns - half_ns, first_ns + half_ns};
  }
  if (const auto last_ns = static_cast<double>(bounds.end_ns); start_ns + half_ns > last_ns) {
    return {last_ns - half_ns, last_ns + half_ns};
  }
  return *this;
}

TimeScale::TimeScale(Viewport viewport, int64_t origin_ns, double left, double width)
    : origin_ns_(origin_ns),
      start_ns_(viewport.start_ns),
      pixels_per_ns_(std::max(1.0, width) / std::max(1.0, viewport.length_ns())),
      left_(left),
      width_(std::max(1.0, width)) {}

int64_t TimeScale::time_at(double x) const {
  return origin_ns_ + std::llround(start_ns_ + (x - left_) / pixels_per_ns_);
}

int64_t TimeScale::ns_in(double pixels) const {
  return std::max<int64_t>(1, std::llround(pixels / pixels_per_ns_));
}

std::vector<Tick> ticks_of(Viewport viewport, int most) {
  const int64_t interval_ns = round_interval_from(viewport.length_ns() / std::max(1, most - 1));
  const double farthest_ns = std::max(std::abs(viewport.start_ns), std::abs(viewport.end_ns));
  const int64_t first =
      std::llround(std::ceil(viewport.start_ns / static_cast<double>(interval_ns)));
  std::vector<Tick> ticks;
  for (int64_t count = 0; count < most; ++count) {
    const int64_t time_ns = (first + count) * interval_ns;
    if (static_cast<double>(time_ns) > viewport.end_ns) break;
    ticks.push_back({time_ns, tick_label(time_ns, interval_ns, farthest_ns)});
  }
  return ticks;
}

}  // namespace stepscope::gui
