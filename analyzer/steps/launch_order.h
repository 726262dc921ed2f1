#pragma once

#include <vector>

#include "model/trace.h"

namespace stepscope {

// When the work was asked for: the start of its call or, with none, its own start.
inline int64_t launch_ns(const Trace& trace, const GpuWork& item) {
  return item.call == kNoIndex ? item.start_ns : trace.calls[item.call].start_ns;
}

struct LaunchOrder {
  std::vector<Index> before_trace;  // Launched before tracing began.
  std::vector<Index> work;          // All the rest, by launch_ns and then by start.
};

// Linear in the size of the trace.
LaunchOrder order_by_launch(const Trace& trace);

}  // namespace stepscope
