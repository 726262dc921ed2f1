#pragma once

#include <string_view>

#include "index/run.h"

namespace stepscope::gui {

// What a colour stands for. The theme chooses the colour.
enum class Paint : uint8_t {
  // The kernel classes come first, in their own order.
  kTransfer = kKernelClassCount,
  kSpinWait,
  kLaunch,
  kSync,
  kAllocation,
  kOtherCall,
  kOverhead,
  kRange,  // The first of kRangeShades, which tell neighbours apart.
};
inline constexpr size_t kRangeShades = 4;
inline constexpr size_t kPaintCount = static_cast<size_t>(Paint::kRange) + kRangeShades;

inline Paint paint_of(KernelClass kernel_class) {
  return static_cast<Paint>(kernel_class);
}

// Both are quick enough to ask for every bar of every frame.
Paint paint_of(const Run& run, EventRef event);
std::string_view label_of(const Run& run, EventRef event);

// Starts to read what paint_of will need.
inline void prefetch_event(const Run& run, EventRef event) {
  const Trace& trace = run.trace;
  if (event.kind == EventKind::kWork) __builtin_prefetch(&trace.work[event.index].detail);
  if (event.kind == EventKind::kCall) __builtin_prefetch(&trace.calls[event.index].kind);
  if (event.kind == EventKind::kRange) __builtin_prefetch(&trace.ranges[event.index].name);
}

struct LegendEntry {
  Paint paint;
  std::string_view label;
};

// The colours that need explaining in these runs.
std::vector<LegendEntry> legend_of(const std::vector<const Run*>& runs);

}  // namespace stepscope::gui
