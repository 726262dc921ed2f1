#pragma once

#include <array>
#include <cstdint>

#include "analysis/kernel_catalog.h"
#include "analysis/waits.h"
#include "steps/steps.h"

namespace stepscope {

// Counts and plain sums. Coverage says which of them a trace can give.
struct Counters {
  int64_t kernels = 0;  // Collectives included, as in kernel_ns.
  int64_t kernel_ns = 0;
  int64_t collectives = 0;
  int64_t collective_ns = 0;  // Mostly waiting for other ranks.
  int64_t whole_graphs = 0;   // Traced without their nodes, so their kernels are not counted.
  int64_t whole_graph_ns = 0;

  int64_t h2d_copies = 0;
  int64_t h2d_bytes = 0;
  int64_t d2h_copies = 0;
  int64_t d2h_bytes = 0;
  int64_t other_copies = 0;
  int64_t pageable_copies = 0;
  int64_t copy_ns = 0;
  int64_t memsets = 0;

  int64_t launches = 0;  // Calls, of a kernel or of a graph.
  int64_t graph_launches = 0;
  int64_t launch_ns = 0;  // Their true cost: without spin-waits and module loading.
  int64_t spin_waits = 0;
  int64_t spin_wait_ns = 0;
  int64_t syncs = 0;
  int64_t sync_ns = 0;
  int64_t allocs = 0;
  int64_t frees = 0;
  int64_t alloc_ns = 0;  // Frees included.
  int64_t module_loads = 0;
  int64_t module_load_ns = 0;

  int64_t compute_ns() const { return kernel_ns - collective_ns; }
};

// Where one of these is false, the figures that rest on it are unknown rather than 0.
struct Coverage {
  bool calls = false;     // Launches, syncs, allocations, spin-waits, the queue, the host budget.
  bool h2d_bytes = true;  // False if a copy in that direction lacks its size.
  bool d2h_bytes = true;
  bool host_memory = true;  // Whether copies say that they were pageable.
};

Coverage coverage_of(const Trace& trace);

struct CounterField {
  int64_t Counters::* value;
  std::string_view key;  // In JSON and CSV.
  bool Coverage::* needs = nullptr;

  std::optional<int64_t> in(const Counters& counters, const Coverage& coverage) const {
    return needs && !(coverage.*needs) ? std::nullopt : std::optional(counters.*value);
  }
};

inline constexpr auto kCounterFields = std::to_array<CounterField>({
    {&Counters::kernels, "kernels"},
    {&Counters::kernel_ns, "kernel_ns"},
    {&Counters::h2d_copies, "h2d_copies"},
    {&Counters::h2d_bytes, "h2d_bytes", &Coverage::h2d_bytes},
    {&Counters::d2h_copies, "d2h_copies"},
    {&Counters::d2h_bytes, "d2h_bytes", &Coverage::d2h_bytes},
    {&Counters::syncs, "syncs", &Coverage::calls},
    {&Counters::spin_wait_ns, "spin_wait_ns", &Coverage::calls},
    {&Counters::spin_waits, "spin_waits", &Coverage::calls},
    {&Counters::sync_ns, "sync_ns", &Coverage::calls},
    {&Counters::launches, "launches", &Coverage::calls},
    {&Counters::graph_launches, "graph_launches", &Coverage::calls},
    {&Counters::launch_ns, "launch_ns", &Coverage::calls},
    {&Counters::allocs, "allocs", &Coverage::calls},
    {&Counters::frees, "frees", &Coverage::calls},
    {&Counters::alloc_ns, "alloc_ns", &Coverage::calls},
    {&Counters::module_loads, "module_loads", &Coverage::calls},
    {&Counters::module_load_ns, "module_load_ns", &Coverage::calls},
    {&Counters::other_copies, "other_copies"},
    {&Counters::pageable_copies, "pageable_copies", &Coverage::host_memory},
    {&Counters::copy_ns, "copy_ns"},
    {&Counters::memsets, "memsets"},
    {&Counters::collectives, "collectives"},
    {&Counters::collective_ns, "collective_ns"},
    {&Counters::whole_graphs, "whole_graphs"},
    {&Counters::whole_graph_ns, "whole_graph_ns"},
});

inline void add_counters(const Counters& more, Counters& sums) {
  for (const CounterField& field : kCounterFields) sums.*field.value += more.*field.value;
}

// Of the whole trace, or of a part.
Counters count_events(const Trace& trace, const KernelCatalog& catalog, const Waits& waits);
Counters count_events(const Trace& trace, const KernelCatalog& catalog, const Waits& waits,
                      const Members& members);

}  // namespace stepscope
