#pragma once

#include <array>
#include <string_view>

#include "model/events.h"

// What the views call each stored value of an enum. A value beyond these lists is damage.
namespace stepscope {

inline constexpr auto kStoredCallKinds = std::to_array<std::string_view>(
    {"other", "launch", "graph_launch", "copy", "memset", "sync", "alloc", "free", "module_load",
     "stream_wait", "capture_begin", "capture_end"});
inline constexpr auto kStoredWorkKinds =
    std::to_array<std::string_view>({"kernel", "copy", "memset", "graph"});
inline constexpr auto kStoredRangeKinds = std::to_array<std::string_view>(
    {"nested", "process_wide", "mark", "operator", "function", "step"});
inline constexpr auto kStoredOverheadKinds =
    std::to_array<std::string_view>({"other", "spin_wait", "module_load", "profiler"});

// An empty name is NULL.
inline constexpr auto kStoredDirections =
    std::to_array<std::string_view>({"", "h2d", "d2h", "d2d", "p2p", "h2h"});
inline constexpr auto kStoredHostMemories =
    std::to_array<std::string_view>({"", "pageable", "pinned", "managed"});

static_assert(kStoredCallKinds[static_cast<size_t>(CallKind::kCaptureEnd)] == "capture_end");
static_assert(kStoredWorkKinds[static_cast<size_t>(WorkKind::kGraph)] == "graph");
static_assert(kStoredRangeKinds[static_cast<size_t>(RangeKind::kStep)] == "step");
static_assert(kStoredOverheadKinds[static_cast<size_t>(OverheadKind::kProfiler)] == "profiler");
static_assert(kStoredDirections[static_cast<size_t>(CopyDirection::kHostToHost)] == "h2h");
static_assert(kStoredHostMemories[static_cast<size_t>(HostMemory::kManaged)] == "managed");

}  // namespace stepscope
