#include "compare/by_kind.h"

#include <fmt/format.h>

#include <set>

#include "base/units.h"
#include "compare/equal_size.h"
#include "compare/verdict/judge.h"

namespace stepscope {
namespace {

// A kind that takes less of the time may stay undecided, unless it measured worse.
constexpr double kShareThatNeedsAVerdict = 0.05;

double total_cycle_ns(const RunSummary& run) {
  const MetricSeries* cycle = run.series(Metric::kCycleNs);
  return cycle ? cycle->mean * static_cast<double>(run.steps) : 0;
}

Comparison compare_one_kind(const Runs& runs, const CompareOptions& options) {
  const EqualSize equal = at_equal_size(runs);
  if (equal.outcome == EqualSize::Outcome::kAdjusted) {
    Comparison comparison = compare_all_steps(equal.runs.base, equal.runs.candidate, options);
    comparison.at_equal_size = true;
    if (!equal.warning.empty()) comparison.warnings.push_back(equal.warning);
    return comparison;
  }
  Comparison comparison = compare_all_steps(runs.base, runs.candidate, options);
  if (equal.outcome == EqualSize::Outcome::kNothingInCommon) {
    comparison.verdict = Verdict::kInconclusive;
    comparison.reason =
        "Too few of the steps have a size that both sides ran; send both the same traffic.";
    comparison.explanation.clear();
    comparison.runs_to_settle.reset();
    comparison.changes.clear();
    for (MetricComparison& row : comparison.metrics) row = {row.metric, row.value};
  }
  return comparison;
}

Sides<std::set<StepKind>> kinds_of_sides(const Runs& runs) {
  Sides<std::set<StepKind>> kinds;
  for (const Which side : kBothSides) {
    for (const RunSummary& run : runs[side]) {
      for (const StepKind kind : kinds_in(run)) kinds[side].insert(kind);
    }
  }
  return kinds;
}

// A kind that only one side has is a change in the program, unless traffic explains it.
bool differ_only_in_traffic(const Sides<std::set<StepKind>>& kinds) {
  return std::ranges::all_of(kBothSides, [&](Which side) {
    return std::ranges::all_of(kinds[side], [&](StepKind kind) {
      return follows_traffic(kind) || kinds[other(side)].contains(kind);
    });
  });
}

std::string kind_words(StepKind kind) {
  return fmt::format("{} steps", kind == StepKind::kStep ? "ordinary" : name_of(kind));
}

void add_warning_once(std::string warning, std::vector<std::string>& warnings) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
}

Comparison comparison_of_all(std::vector<Comparison> parts, const Runs& runs,
                             const CompareOptions& options) {
  std::vector<KindVerdict> verdicts;
  verdicts.reserve(parts.size());
  for (const Comparison& part : parts)
    verdicts.push_back(kind_verdict_of(part, time_share_of(*part.kind, runs.candidate)));
  const Comparison& deciding = parts[deciding_kind(verdicts)];
  Comparison all = !options.shows_main_kind
                       ? deciding
                       : *std::ranges::max_element(parts, {}, [&](const Comparison& part) {
                           return time_share_of(*part.kind, runs.base);
                         });
  all.verdict = deciding.verdict;
  all.reason = fmt::format("In {}: {}", kind_words(*deciding.kind), deciding.reason);
  all.explanation = deciding.explanation;
  all.gpu_cause = deciding.gpu_cause;
  all.runs_to_settle = deciding.runs_to_settle;
  for (const Comparison& part : parts) {
    for (const std::string& warning : part.warnings) add_warning_once(warning, all.warnings);
    if (part.verdict == Verdict::kInconclusive && all.verdict != Verdict::kInconclusive)
      all.warnings.push_back(
          fmt::format("The {} have no verdict. {}", kind_words(*part.kind), part.reason));
  }
  all.kinds = std::move(parts);
  return all;
}

}  // namespace

double time_share_of(StepKind kind, std::span<const RunSummary> runs) {
  double own_ns = 0;
  double all_ns = 0;
  for (const RunSummary& run : runs) {
    for (const RunSummary& part : run.kinds.empty() ? std::span(&run, 1) : std::span(run.kinds)) {
      all_ns += total_cycle_ns(part);
      own_ns += part.kind == kind ? total_cycle_ns(part) : 0;
    }
  }
  return all_ns > 0 ? own_ns / all_ns : 0;
}

std::vector<RunSummary> summaries_of_kind(std::span<const RunSummary> runs, StepKind kind) {
  std::vector<RunSummary> parts;
  for (const RunSummary& run : runs) {
    if (std::optional<RunSummary> part = summary_of_kind(run, kind))
      parts.push_back(std::move(*part));
  }
  return parts;
}

KindVerdict kind_verdict_of(const Comparison& comparison, double share) {
  return {comparison.verdict, share,
          std::min(comparison.sides.base.steps, comparison.sides.candidate.steps) < kFewestSteps,
          comparison[comparison.kernel_metric].change() > kLargestUnprovenRise ||
              comparison.step_time().change() > kRarelyTimedFloor};
}

size_t deciding_kind(std::span<const KindVerdict> kinds) {
  const auto weight_of = [](const KindVerdict& kind) {
    const bool is_open = kind.verdict == Verdict::kInconclusive;
    const bool must_be_settled =
        kind.looks_worse || (!kind.is_rare && kind.share >= kShareThatNeedsAVerdict);
    return std::tuple(kind.verdict == Verdict::kRegressed, is_open && must_be_settled,
                      kind.verdict == Verdict::kImproved, !is_open, kind.share);
  };
  return std::ranges::max_element(kinds, {}, weight_of) - kinds.begin();
}

Comparison compare(std::span<const RunSummary> base, std::span<const RunSummary> candidate,
                   const CompareOptions& options) {
  const Runs runs{base, candidate};
  const Sides<std::set<StepKind>> kinds = kinds_of_sides(runs);
  const bool have_steps = std::ranges::all_of(base, &RunSummary::has_steps) &&
                          std::ranges::all_of(candidate, &RunSummary::has_steps);
  if (!have_steps || !differ_only_in_traffic(kinds))
    return compare_all_steps(base, candidate, options);
  if (kinds.base.size() == 1 && kinds.base == kinds.candidate) {
    Comparison comparison = compare_one_kind(runs, options);
    comparison.kind = *kinds.base.begin();
    return comparison;
  }

  std::vector<StepKind> common;
  std::ranges::set_intersection(kinds.base, kinds.candidate, std::back_inserter(common));
  if (common.empty()) {
    Comparison comparison = compare_all_steps(base, candidate, options);
    comparison.verdict = Verdict::kInconclusive;
    comparison.reason = "The runs have no kind of step in common.";
    comparison.explanation.clear();
    return comparison;
  }
  // Each kind is another chance of a false alarm.
  CompareOptions of_one = options;
  of_one.false_alarm_rate /= static_cast<double>(common.size());
  std::vector<Comparison> parts;
  for (const StepKind kind : common) {
    const Sides<std::vector<RunSummary>> own{summaries_of_kind(base, kind),
                                             summaries_of_kind(candidate, kind)};
    parts.push_back(compare_one_kind({own.base, own.candidate}, of_one));
    parts.back().kind = kind;
  }
  Comparison all = comparison_of_all(std::move(parts), runs, options);
  for (const Which side : kBothSides) {
    for (const StepKind kind : kinds[side]) {
      if (kinds[other(side)].contains(kind)) continue;
      all.warnings.push_back(fmt::format(
          "Only the {} side has {}, so they are not judged. They take {} of its time.",
          name_of(side), kind_words(kind), format_percent(time_share_of(kind, runs[side]))));
    }
  }
  return all;
}

}  // namespace stepscope
