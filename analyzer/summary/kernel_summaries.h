#pragma once

#include "summary/run_summary.h"

namespace stepscope {

// Fills the summary's kernels and sequence from these steps.
void summarize_kernels_per_step(const Trace& trace, const Analysis& analysis,
                                const std::vector<size_t>& steps, bool use_ranges,
                                RunSummary& summary);

// For a run without steps.
std::vector<KernelSummary> summarize_kernels_per_call(const Trace& trace,
                                                      const KernelCatalog& catalog);

}  // namespace stepscope
