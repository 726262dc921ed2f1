#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/kernel_table.h"

// Work is queued from the start of its launch call until it starts on the GPU. Work without a call
// or a valid time is left out.
namespace stepscope {

struct QueueFigures {
  int64_t median_depth = 0;  // What a launch found ahead of it, on all streams.
  int64_t max_depth = 0;
  Distribution latency;  // From the start of the call to the start on the GPU.
};

// `work` is in launch order, as in Members, and of one process.
std::optional<QueueFigures> queue_figures(const Trace& trace, std::span<const Index> work);

struct QueueDepth {
  int64_t time_ns = 0;
  int64_t depth = 0;  // From then until the next point.
};

// Every change, by time: up to two points for each piece of work.
std::vector<QueueDepth> queue_depth_over_time(const Trace& trace, int64_t pid);

}  // namespace stepscope
