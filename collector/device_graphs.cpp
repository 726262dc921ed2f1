#include "device_graphs.h"

#include <cuda.h>

#include <atomic>

namespace stepscope::collector {

bool makes_device_graph(std::string_view call, uint64_t argument) {
  uint64_t flags = 0;
  if (call.starts_with("cuGraphInstantiateWithFlags")) flags = argument;
  if (call.starts_with("cuGraphInstantiateWithParams") && argument != 0)
    flags = reinterpret_cast<const CUDA_GRAPH_INSTANTIATE_PARAMS*>(argument)->flags;
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

void note_missed_device_graphs(SpoolWriter& writer) {
  static std::atomic<bool> is_noted = false;
  if (is_noted.exchange(true)) return;
  writer.describe(
      spool::Note{1, /*records_lost=*/true},
      {"device-graphs-missed",
       "The program has a graph that kernels may launch, and such launches are missing. "
       "'record --graphs whole' sees them, if no other profiler runs."});
}

}  // namespace stepscope::collector
