#pragma once

#include <string>
#include <vector>

#include "model/trace.h"

namespace stepscope {

// A figure over time, for a timeline. Each value holds until the next.
struct CounterSeries {
  struct Point {
    int64_t time_ns = 0;
    double value = 0;
  };

  int64_t pid = 0;
  int64_t device_id = kUnknown;  // Unknown for what belongs to the whole process.
  std::string_view name;
  std::string_view unit;  // "B" for bytes.
  std::vector<Point> points;

  void add(int64_t time_ns, double value);  // In order of time. A repeated value is left out.
};

// Memory, the GPU's own figures and its turns for other processes, as far as the trace has them.
std::vector<CounterSeries> counter_series_of(const Trace& trace);

}  // namespace stepscope
