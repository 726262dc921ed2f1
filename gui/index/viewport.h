#pragma once

#include <string>
#include <vector>

#include "index/span_column.h"

namespace stepscope::gui {

// The stretch of time in view, counted from an origin such as the start of a step.
struct Viewport {
  double start_ns = 0;
  double end_ns = 1;

  // Shows the span with `margin` of its length to spare on either side.
  static Viewport around(TimeSpan span, double margin);

  double length_ns() const { return end_ns - start_ns; }
  // `anchor` is the point that stays put, from 0 at the left to 1 at the right.
  Viewport zoomed(double factor, double anchor) const;
  Viewport panned(double lengths) const;
  // Keeps some of `bounds` in view, and the length between a few nanoseconds and all of it.
  Viewport kept_near(TimeSpan bounds) const;

  bool operator==(const Viewport&) const = default;
};

// Turns a trace's times into pixels and back.
class TimeScale {
 public:
  TimeScale(Viewport viewport, int64_t origin_ns, double left, double width);

  // The origin is taken off first: a double cannot hold nanoseconds since 1970.
  double x_of(int64_t time_ns) const {
    return left_ + (static_cast<double>(time_ns - origin_ns_) - start_ns_) * pixels_per_ns_;
  }
  int64_t time_at(double x) const;
  int64_t ns_in(double pixels) const;  // At least 1.
  TimeSpan window() const { return {time_at(left_) - 1, time_at(right()) + 1}; }

  double left() const { return left_; }
  double width() const { return width_; }
  double right() const { return left_ + width_; }

 private:
  int64_t origin_ns_;
  double start_ns_;
  double pixels_per_ns_;
  double left_;
  double width_;
};

struct Tick {
  int64_t time_ns = 0;
  std::string label;
};

// At most `most` round times, labelled with just the digits that tell them apart.
std::vector<Tick> ticks_of(Viewport viewport, int most);

}  // namespace stepscope::gui
