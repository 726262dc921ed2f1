#include "index/look.h"

#include <array>

#include "analysis/range_name.h"

namespace stepscope::gui {
namespace {

Paint paint_of_call(CallKind kind) {
  switch (kind) {
    case CallKind::kLaunch:
    case CallKind::kGraphLaunch:
      return Paint::kLaunch;
    case CallKind::kCopy:
    case CallKind::kMemset:
      return Paint::kTransfer;
    case CallKind::kSync:
      return Paint::kSync;
    case CallKind::kAlloc:
    case CallKind::kFree:
    case CallKind::kModuleLoad:
      return Paint::kAllocation;
    default:
      return Paint::kOtherCall;
  }
}

Paint paint_of_work(const Run& run, const GpuWork& item) {
  if (item.is_kernel()) return paint_of(run.catalog.kind_of(item).kernel_class);
  return item.kind == WorkKind::kGraph ? paint_of(KernelClass::kOther) : Paint::kTransfer;
}

std::string_view label_of_copy(CopyDirection direction) {
  switch (direction) {
    case CopyDirection::kHostToDevice:
      return "Copy, host to device";
    case CopyDirection::kDeviceToHost:
      return "Copy, device to host";
    case CopyDirection::kDeviceToDevice:
      return "Copy, device to device";
    case CopyDirection::kPeerToPeer:
      return "Copy, peer to peer";
    case CopyDirection::kHostToHost:
      return "Copy, host to host";
    default:
      return "Copy";
  }
}

std::string_view label_of_work(const Run& run, const GpuWork& item) {
  if (item.is_kernel()) return run.catalog.kind_of(item).short_name;
  if (item.kind == WorkKind::kCopy)
    return label_of_copy(run.trace.transfers[item.detail].direction);
  return item.kind == WorkKind::kMemset ? "Memset" : "Graph";
}

}  // namespace

Paint paint_of(const Run& run, EventRef event) {
  const Trace& trace = run.trace;
  switch (event.kind) {
    case EventKind::kRange:
      return static_cast<Paint>(static_cast<size_t>(Paint::kRange) +
                                trace.ranges[event.index].name % kRangeShades);
    case EventKind::kCall:
      return paint_of_call(trace.calls[event.index].kind);
    case EventKind::kOverhead:
      return trace.overheads[event.index].kind == OverheadKind::kSpinWait ? Paint::kSpinWait
                                                                          : Paint::kOverhead;
    case EventKind::kWork:
      return paint_of_work(run, trace.work[event.index]);
    default:
      return Paint::kSpinWait;
  }
}

std::string_view label_of(const Run& run, EventRef event) {
  const Trace& trace = run.trace;
  switch (event.kind) {
    case EventKind::kRange:
      return parse_range_name(trace.strings[trace.ranges[event.index].name]).label;
    case EventKind::kCall:
      return trace.strings[trace.calls[event.index].name];
    case EventKind::kOverhead:
      return trace.strings[trace.overheads[event.index].name];
    case EventKind::kWork:
      return label_of_work(run, trace.work[event.index]);
    default:
      return "Spin-wait: the launch queue is full";
  }
}

std::vector<LegendEntry> legend_of(const std::vector<const Run*>& runs) {
  std::array<bool, kKernelClassCount> present{};
  for (const Run* run : runs) {
    for (const KernelKind& kind : run->catalog.kinds) {
      present[static_cast<size_t>(kind.kernel_class)] = true;
    }
  }
  std::vector<LegendEntry> legend;
  for (size_t number = 0; number < present.size(); ++number) {
    const auto kernel_class = static_cast<KernelClass>(number);
    if (present[number]) legend.push_back({paint_of(kernel_class), name_of(kernel_class)});
  }
  legend.insert(legend.end(), {{Paint::kTransfer, "copy"},
                               {Paint::kLaunch, "launch"},
                               {Paint::kSync, "sync"},
                               {Paint::kAllocation, "allocation"},
                               {Paint::kSpinWait, "spin-wait"}});
  return legend;
}

}  // namespace stepscope::gui
