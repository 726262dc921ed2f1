#include "steps/launch_order.h"

#include <algorithm>
#include <numeric>

#include "model/link.h"

namespace stepscope {
namespace {

// A counting sort, which keeps the nodes of a graph in the order they ran.
void sort_by_call(const Trace& trace, std::vector<Index>& work) {
  const auto call_of = [&](Index item) { return trace.work[item].call; };
  if (std::ranges::is_sorted(work, {}, call_of)) return;
  std::vector<Index> next_slot(trace.calls.size() + 1);
  for (const Index item : work) ++next_slot[call_of(item) + 1];
  std::partial_sum(next_slot.begin(), next_slot.end(), next_slot.begin());
  std::vector<Index> sorted(work.size());
  for (const Index item : work) sorted[next_slot[call_of(item)]++] = item;
  work = std::move(sorted);
}

}  // namespace

LaunchOrder order_by_launch(const Trace& trace) {
  LaunchOrder order;
  std::vector<Index> without_call;
  order.work.reserve(trace.work.size());
  for (Index item = 0; item < trace.work.size(); ++item) {
    (trace.work[item].call == kNoIndex ? without_call : order.work).push_back(item);
  }
  sort_by_call(trace, order.work);
  if (without_call.empty()) return order;

  const TraceStart start(trace);
  const auto with_call = static_cast<std::ptrdiff_t>(order.work.size());
  for (const Index item : without_call) {
    (start.precedes(trace.work[item]) ? order.before_trace : order.work).push_back(item);
  }
  std::inplace_merge(order.work.begin(), order.work.begin() + with_call, order.work.end(),
                     [&](Index a, Index b) {
                       return launch_ns(trace, trace.work[a]) < launch_ns(trace, trace.work[b]);
                     });
  return order;
}

}  // namespace stepscope
