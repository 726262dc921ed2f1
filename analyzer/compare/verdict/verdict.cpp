#include "compare/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "compare/verdict/gpu_conditions.h"
#include "compare/verdict/metric_rows.h"
#include "compare/verdict/metric_text.h"
#include "steps/cycles.h"

namespace stepscope {
namespace {

struct Ruling {
  Verdict verdict = Verdict::kInconclusive;
  std::string reason;
  std::optional<int64_t> runs_to_settle;
  std::string gpu_cause;
};

std::string run_name(Which side, const Runs& runs) {
  return fmt::format("{} {} run", runs[side].size() > 1 ? "A" : "The", name_of(side));
}

std::string subject_of(const MetricComparison& row) {
  if (row.metric == Metric::kComputeNs) return "Kernel time outside collectives";
  if (row.metric == Metric::kWeightedNs) return "Kernel time, weighted by calls,";
  if (is_step_time(row.metric)) return "Step time";
  return std::string(info_of(is_kernel_time(row.metric) ? Metric::kKernelNs : row.metric).label);
}

std::optional<Ruling> unusable_runs(const Comparison& comparison, const Runs& runs) {
  Sides<bool> has_gpu_work;
  for (const Which side : kBothSides) {
    for (const RunSummary& run : runs[side]) {
      has_gpu_work[side] |= run.has_gpu_work();
      if (run.damage.empty()) continue;
      return Ruling{.reason = fmt::format("{} {}, so it cannot be judged.", run_name(side, runs),
                                          run.damage)};
    }
  }
  for (const Which side : kBothSides) {
    const bool is_needed = comparison.per_call || has_gpu_work[other(side)];
    if (is_needed && !has_gpu_work[side]) {
      return Ruling{.reason = fmt::format("{} has no kernels to compare.", run_name(side, runs))};
    }
  }
  return std::nullopt;
}

std::optional<Ruling> too_few_steps(const Comparison& comparison, const Runs& runs) {
  if (comparison.per_call) {
    if (comparison[comparison.kernel_metric].difference) return std::nullopt;
    return Ruling{.reason = fmt::format("Most of the time is in kernels that ran fewer than {} "
                                        "times, which is too few to know their noise.",
                                        kFewestSteps)};
  }
  for (const Which side : kBothSides) {
    const int64_t steps = steady_steps_of(runs[side]);
    if (steps >= kFewestSteps) continue;
    return Ruling{
        .reason = fmt::format("The {} side has {}, and a verdict needs {}.", name_of(side),
                              count_of(static_cast<double>(steps), "steady step"), kFewestSteps)};
  }
  return std::nullopt;
}

Ruling over_budget(const MetricComparison& row) {
  return {Verdict::kRegressed,
          fmt::format("{} {}, and the threshold is {}.", subject_of(row), movement_of(row),
                      format_metric(row.metric, row.threshold))};
}

Ruling unjudged(const MetricComparison& row) {
  if (!row.difference) {
    return {.reason = fmt::format("{} cannot be compared between these runs.", subject_of(row))};
  }
  if (row.runs_to_settle) {
    const double measured = row.delta().value_or(0);
    const bool is_from_a_stall =
        std::abs(measured - row.difference->delta) > std::abs(measured) / 2;
    return {.reason = fmt::format("{} measured {}, {}; about {} a side would settle it.",
                                  subject_of(row), format_metric_change(row),
                                  is_from_a_stall ? "and one stall decides whether it rose"
                                                  : "which noise could explain",
                                  count_of(static_cast<double>(*row.runs_to_settle), "run")),
            .runs_to_settle = row.runs_to_settle};
  }
  return {.reason = fmt::format("{} is too noisy to judge, at {} ± {}; record more steps or runs.",
                                subject_of(row), format_metric_change(row), format_margin(row))};
}

std::string what_step_time_adds(const MetricComparison& step) {
  if (!step.value.base) return "";
  if (!step.difference) return "; step time cannot be compared";
  return step.verdict == Verdict::kSame ? "; step time did not clearly change"
                                        : "; step time is too noisy to judge";
}

// A few unsteady kernels can make the total too noisy to show what one steady kernel clearly does.
std::optional<Ruling> by_steady_kernels(const Comparison& comparison) {
  constexpr double kNoisyInFloors = 1.5;
  const MetricComparison& total = comparison[comparison.kernel_metric];
  if (comparison.per_call || !total.difference || total.difference->delta <= 0 ||
      total.difference->margin < kNoisyInFloors * total.noise_floor) {
    return std::nullopt;
  }
  double rise_ns = 0;
  const Change* leader = nullptr;
  for (const Change& change : comparison.changes) {
    if (change.is_collective) continue;
    rise_ns += change.delta_ns;
    if (!leader && change.delta_ns > 0) leader = &change;
  }
  if (!leader || rise_ns <= std::max(total.threshold, total.noise_floor) ||
      rise_ns > total.difference->delta + total.difference->margin) {
    return std::nullopt;
  }
  return Ruling{Verdict::kRegressed,
                fmt::format("The kernels that clearly changed take {} longer ({} of kernel time), "
                            "led by {}; the total is too noisy to show it.",
                            format_duration(rise_ns),
                            format_percent(rise_ns / total.difference->base), leader->name)};
}

// Why a job whose step time did not clearly rise may be slower all the same.
std::optional<Ruling> doubt_of_step_time(const Comparison& comparison, const Runs& runs,
                                         const CompareOptions& options) {
  const MetricComparison& step = comparison.step_time();
  if (step.runs_to_settle) return unjudged(step);
  if (!step.delta()) return std::nullopt;
  const double tolerated_ns = tolerated_rise(step, options);
  if (!step.difference && step.delta() > tolerated_ns) {
    return Ruling{.reason =
                      fmt::format("Step time measured {}, which {} could explain; record both "
                                  "sides in the same way.",
                                  format_metric_change(step),
                                  have_one_tool(runs) ? "a lack of earlier results"
                                                      : "the different capture tools")};
  }
  const std::optional<double> cycle_ns = comparison[Metric::kCycleNs].value.candidate;
  if (step.metric == Metric::kWallNs && cycle_ns && *cycle_ns - *step.value.base > tolerated_ns &&
      *cycle_ns > *step.value.candidate + tolerated_ns / 2) {
    return Ruling{.reason = fmt::format("The new run spends {} between its steps, which the base's "
                                        "results do not hold; record the base again.",
                                        format_duration(*cycle_ns - *step.value.candidate))};
  }
  return std::nullopt;
}

// An evaluation that one run happens to include is no regression. Work that keeps coming between
// the steps is the job's too, and must not grow unseen.
std::optional<Ruling> by_work_between_steps(const Comparison& comparison, const Runs& runs,
                                            const CompareOptions& options) {
  const MetricComparison& apart = comparison[Metric::kApartNs];
  if (!apart.difference) return std::nullopt;
  Sides<double> interludes;
  Sides<double> per_step;
  for (const Which side : kBothSides) {
    for (const RunSummary& run : runs[side])
      interludes[side] += static_cast<double>(run.interludes);
    per_step[side] = interludes[side] / static_cast<double>(comparison.sides[side].steps);
  }
  if (interludes.candidate < kFewestRecurringInterludes) return std::nullopt;
  double rise_ns = per_step.candidate >= 0.5 ? *apart.delta() : 0;
  if (interludes.base >= kFewestRecurringInterludes) {
    rise_ns = std::min(per_step.base, per_step.candidate) *
              (*apart.value.candidate / per_step.candidate - *apart.value.base / per_step.base);
  }
  const MetricComparison& step = comparison.step_time();
  if (rise_ns + std::min(step.delta().value_or(0), 0.0) <= tolerated_rise(step, options))
    return std::nullopt;
  return Ruling{apart.verdict == Verdict::kRegressed ? Verdict::kRegressed : Verdict::kInconclusive,
                fmt::format("The work that recurs between the steps takes {} more per step.",
                            format_duration(rise_ns))};
}

// Kernels that a trace lost inside graphs leave their time behind, as gaps.
bool kernels_turned_into_gaps(const Comparison& comparison) {
  const MetricComparison& gaps = comparison[Metric::kIdleQueuedNs];
  return gaps.verdict == Verdict::kRegressed && comparison[Metric::kKernels].delta() < 0 &&
         gaps.delta() > -comparison[comparison.kernel_metric].delta().value_or(0) / 2;
}

Ruling by_time(const Comparison& comparison, bool has_gpu_work) {
  const MetricComparison& step = comparison.step_time();
  const MetricComparison& kernel = comparison[comparison.kernel_metric];
  if (step.has_moved()) {
    const std::string_view link = kernel.verdict == step.verdict ? "and" : "though";
    const std::string_view which =
        kernel.metric == Metric::kComputeNs ? " outside collectives" : "";
    return {step.verdict, kernel.has_moved()
                              ? fmt::format("Step time {}, {} kernel time{} {}.", movement_of(step),
                                            link, which, movement_of(kernel))
                              : fmt::format("Step time {}.", movement_of(step))};
  }
  if (kernel.verdict == Verdict::kImproved && kernels_turned_into_gaps(comparison)) {
    return {.reason =
                "Gaps have taken the place of kernels, so the new run may have lost records."};
  }
  if (kernel.has_moved()) {
    return {kernel.verdict, fmt::format("{} {}{}.", subject_of(kernel), movement_of(kernel),
                                        what_step_time_adds(step))};
  }
  if (std::optional<Ruling> ruling = by_steady_kernels(comparison)) return *ruling;
  const MetricComparison& last_word = has_gpu_work ? kernel : step;
  if (last_word.verdict == Verdict::kInconclusive) return unjudged(last_word);
  const bool is_within_threshold = last_word.difference->is_clear();
  return {Verdict::kSame,
          fmt::format("{} {}{}.", subject_of(last_word),
                      is_within_threshold ? movement_of(last_word) + ", within the threshold"
                                          : "is unchanged",
                      has_gpu_work ? what_step_time_adds(step) : "")};
}

// A pass must not read as if nothing had got worse.
std::string rises_without_budget(const Comparison& comparison, const CompareOptions& options) {
  std::vector<std::string> rises;
  for (const BehaviourChange& change : comparison.behaviour) {
    if (comparison[change.metric].delta() > 0 && !options.thresholds.contains(change.metric)) {
      rises.push_back(change.text);
    }
  }
  if (rises.empty()) return "";
  return fmt::format(" No threshold is set against {}.", listed(rises));
}

Ruling ruling_on(const Comparison& comparison, const Runs& runs, const CompareOptions& options) {
  if (std::optional<Ruling> ruling = unusable_runs(comparison, runs)) return *ruling;
  const MetricComparison* undecided = nullptr;
  for (const auto& [metric, threshold] : options.thresholds) {
    const MetricComparison& row = comparison[is_kernel_time(metric)       ? comparison.kernel_metric
                                             : metric == Metric::kCycleNs ? comparison.step_metric
                                                                          : metric];
    if (row.verdict == Verdict::kRegressed && !is_kernel_time(metric)) return over_budget(row);
    if (row.verdict == Verdict::kInconclusive && !undecided) undecided = &row;
  }
  if (std::optional<Ruling> ruling = too_few_steps(comparison, runs)) return *ruling;
  Ruling ruling = by_time(comparison, runs.base.front().has_gpu_work());
  if (ruling.verdict != Verdict::kRegressed && sharing_hides_rise(comparison, runs)) {
    return {.reason = fmt::format("{} {} That could hide a rise, so record both sides alike.",
                                  ruling.reason, contrast_in_gpus(runs))};
  }
  if (gpus_explain_change(comparison, runs)) {
    const std::string contrast = contrast_in_gpus(runs);
    return {.reason = fmt::format("{} {} That could explain it, so record both sides alike.",
                                  ruling.reason, contrast),
            .gpu_cause = contrast};
  }
  if (ruling.verdict == Verdict::kRegressed) return ruling;
  if (std::optional<Ruling> between = by_work_between_steps(comparison, runs, options))
    return *between;
  if (std::optional<Ruling> doubt = doubt_of_step_time(comparison, runs, options)) return *doubt;
  if (undecided) return unjudged(*undecided);
  const bool hides_graphs = comparison.per_call && std::ranges::any_of(kBothSides, [&](Which side) {
                              return std::ranges::any_of(runs[side], &RunSummary::has_whole_graphs);
                            });
  if (hides_graphs) {
    return {.reason = "Graphs that were traced whole cannot be compared without steps."};
  }
  if (ruling.verdict == Verdict::kSame) ruling.reason += rises_without_budget(comparison, options);
  return ruling;
}

}  // namespace

void decide(Comparison& comparison, const Runs& runs, const CompareOptions& options) {
  Ruling ruling = ruling_on(comparison, runs, options);
  comparison.verdict = ruling.verdict;
  comparison.reason = std::move(ruling.reason);
  comparison.runs_to_settle = ruling.runs_to_settle;
  comparison.gpu_cause = std::move(ruling.gpu_cause);
}

}  // namespace stepscope
