#pragma once

#include <map>
#include <string>
#include <vector>

#include "summary/run_summary.h"

namespace stepscope {

// Makes one RunSummary of the ranks of a job, keeping a few numbers of each. Either all the ranks
// have steps, or none has. It leaves quality, damage and findings empty.
class RunMerger {
 public:
  void add(const RunSummary& rank);
  RunSummary finish();

 private:
  struct MetricSums {
    std::vector<double> medians;
    double sum_of_means = 0;
    double sum_below = 0;  // Of each rank's distance from its median to its extremes.
    double sum_above = 0;
    std::vector<double> deviations;  // Sums of each sample's distance from its rank's median.
  };

  void add_metrics(const RunSummary& rank);
  Index add_kernel(const KernelSummary& kernel);
  void finish_kernels();

  size_t ranks_ = 0;
  RunSummary merged_;
  std::vector<int64_t> steady_steps_;
  std::map<Metric, MetricSums> metrics_;
  std::map<std::string, std::vector<Index>> shapes_by_name_;  // Into merged_.kernels.
  std::vector<double> launchers_;  // Parallel to merged_.kernels: the ranks that have it.
  std::vector<double> sequence_ns_per_call_;  // Parallel to merged_.sequence.items.
};

}  // namespace stepscope
