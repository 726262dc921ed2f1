#pragma once

#include <memory>
#include <vector>

#include "analysis/budget.h"
#include "analysis/kernel_table.h"
#include "analysis/time_span.h"
#include "analysis/waits.h"

namespace stepscope {

// Answers for any span of time, at a cost that follows the events in it. Building it takes one
// pass over the trace and little memory. What it is given must outlive it and stay in place.
// Threads may share it.
class SpanAnalyzer {
 public:
  SpanAnalyzer(const Trace& trace, const KernelCatalog& catalog, const Waits& waits);
  ~SpanAnalyzer();

  GpuBudget gpu_budget(int64_t pid, TimeSpan span) const;
  HostBudget host_budget(int64_t pid, TimeSpan span) const;

  // Of the kernels of any process that ran in the span, each counted whole.
  std::vector<KernelRow> kernel_table(TimeSpan span) const;

 private:
  struct Indexes;
  std::unique_ptr<const Indexes> indexes_;
};

}  // namespace stepscope
