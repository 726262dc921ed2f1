#pragma once

#include "compare/kernel_pairs.h"
#include "compare/noise.h"

namespace stepscope {

// Both are parallel to kMetrics.
std::vector<MetricComparison> compare_metrics_per_step(const Runs& runs,
                                                       const CompareOptions& options);
std::vector<MetricComparison> compare_metrics_per_call(const Sides<Side>& sides,
                                                       const Pairing& pairing,
                                                       const CompareOptions& options);

// Whether the metric is one of the measures of all kernel time, which share a threshold.
bool is_kernel_time(Metric metric);

bool have_one_tool(const Runs& runs);
int64_t steady_steps_of(std::span<const RunSummary> runs);

}  // namespace stepscope
