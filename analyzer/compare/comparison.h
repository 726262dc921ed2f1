#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/align/group.h"
#include "compare/verdict/thresholds.h"
#include "summary/run_summary.h"

namespace stepscope {

enum class Verdict { kSame, kImproved, kRegressed, kInconclusive };

std::string_view name_of(Verdict verdict);

struct MetricComparison {
  Metric metric = Metric::kKernels;
  Sides<std::optional<double>> value;  // Means. Empty where the runs cannot give it.
  // What further runs are expected to show, so without lone stalls. Empty where it cannot be
  // judged.
  std::optional<Difference> difference;
  bool exact = false;      // A count that is the same in every step of a side.
  double noise_floor = 0;  // These three are in the metric's unit.
  double threshold = 0;
  double refuted_excess =
      0;  // What of delta() is a lone stall that other runs have shown to be one.
  Verdict verdict = Verdict::kInconclusive;
  // Set where it measured too much worse to pass, and noise or a lone stall could explain that.
  std::optional<int64_t> runs_to_settle;

  bool has_moved() const { return verdict == Verdict::kRegressed || verdict == Verdict::kImproved; }
  std::optional<double> delta() const;
  std::optional<double> change() const;  // As a fraction of the base, unless that is 0.
  // How far the interval reaches on either side of delta(). Needs `difference`.
  double margin() const;
};

// The part of a step's time that did most to change it.
struct LargestPart {
  Metric metric = Metric::kIdleNs;
  Sides<double> ns;
};

// One launch configuration on one side. Means.
struct KernelFigures : KernelFacts {
  double calls = 0;
  double ns = 0;
  std::vector<size_t> summary_kernels;  // What it stands for in the side's first RunSummary.
};

// A kernel and what became of it, followed through renumbering, new shapes and replacement.
struct KernelPair {
  std::string name;  // For people: short, and with the grid where one name has several.
  Sides<std::optional<KernelFigures>> figures;
  std::string cause;  // What differs besides its time. May be empty.

  Sides<double> calls() const;
  Sides<double> ns() const;
  double delta_ns() const { return ns().candidate - ns().base; }
};

struct ClassComparison {
  KernelClass kernel_class = KernelClass::kOther;
  Sides<double> kernels;
  Sides<double> ns;
};

// A kernel or a group whose change stands out from the noise. No time is in two of them.
struct Change {
  std::string name;
  double delta_ns = 0;
  std::string cause;  // "registers 50 -> 87, occupancy 50% -> 25% (registers)". May be empty.
  Sides<double> ns;
  std::optional<double> margin_ns;
  bool is_collective = false;
  std::optional<size_t> kernel;  // Into Comparison::kernels, or else
  std::optional<size_t> group;   // into Comparison::groups.
};

// A count that clearly changed, or spin-wait that came or went.
struct BehaviourChange {
  Metric metric = Metric::kSyncs;
  std::string text;  // Completes "Each step has ...", as "24 more syncs" does.
};

// What one side rests on.
struct SideDescription {
  size_t runs = 0;
  int64_t steps = 0;                // Of all its runs.
  std::optional<double> median_ns;  // Of step time.
  int64_t slow_steps = 0;
  double slow_share = 0;
  StepSource step_source = StepSource::kNone;
  std::string tool;
  std::string device;
  std::vector<FindingSummary> own_findings;  // Those that the other side does not have.
};

// Figures are per steady step or, if `per_call`, for one call of each kernel.
struct Comparison {
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;       // One sentence on why that is the verdict.
  std::string explanation;  // One sentence on what accounts for the change in step time.
  std::string gpu_cause;    // One on a clock or another process, if that could account for it all.
  bool per_call = false;
  double confidence = 0;  // Of the intervals.
  Sides<SideDescription> sides;
  std::vector<std::string> warnings;

  std::vector<MetricComparison> metrics;     // Parallel to kMetrics.
  Metric kernel_metric = Metric::kKernelNs;  // The measure of kernel time that the verdict follows.
  // That of step time. It is wall time where a summary is too old to hold the time between steps.
  Metric step_metric = Metric::kCycleNs;
  std::optional<LargestPart> largest_part;  // Where step time moved, or may have.
  std::optional<int64_t> runs_to_settle;    // A side, where the verdict is open for lack of runs.
  std::vector<Group> groups;                // In the order they first occur.
  std::vector<ClassComparison> classes;     // These three have the largest change first.
  std::vector<KernelPair> kernels;
  std::vector<Change> changes;
  std::vector<BehaviourChange> behaviour;

  bool at_equal_size = false;  // The new figures are those expected of the base's input.
  // Where the runs have several kinds of step, each has a comparison in `kinds`. The figures above
  // are then those of the one that decided, and the verdict is on them all.
  std::optional<StepKind> kind;
  std::vector<Comparison> kinds;

  const MetricComparison& operator[](Metric metric) const {
    return metrics[static_cast<size_t>(metric)];
  }
  MetricComparison& operator[](Metric metric) { return metrics[static_cast<size_t>(metric)]; }
  const MetricComparison& step_time() const { return (*this)[step_metric]; }
};

// Takes the runs as they are, whatever their kinds of step and their sizes.
Comparison compare_all_steps(std::span<const RunSummary> base,
                             std::span<const RunSummary> candidate, const CompareOptions& options);

// Compares like with like. Each side needs at least one run. The same summaries always give the
// same comparison.
Comparison compare(std::span<const RunSummary> base, std::span<const RunSummary> candidate,
                   const CompareOptions& options = {});
Comparison compare(const RunSummary& base, const RunSummary& candidate,
                   const CompareOptions& options = {});

}  // namespace stepscope
