#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/units.h"
#include "compare/metric_text.h"
#include "render/compare_tables.h"

namespace stepscope {
namespace {

bool is_worth_a_row(Metric metric, const Comparison& comparison) {
  using enum Metric;
  const MetricComparison& row = comparison[metric];
  const auto is_there = [&](Metric other) {
    return comparison[other].value.base > 0 || comparison[other].value.candidate > 0;
  };
  switch (metric) {
    case kComputeNs:
      return is_there(kCollectiveNs);
    case kWeightedNs:
      return comparison.kernels.size() > 1 && is_there(metric);
    case kSyncs:
    case kCopies:
    case kAllocs:
      return row.value.base || row.value.candidate;
    case kH2dCopies:
    case kD2hCopies:
    case kH2dBytes:
    case kD2hBytes:
      return row.delta().value_or(0) != 0 && row.verdict != Verdict::kSame;
    case kHostNs:
      return row.verdict == Verdict::kRegressed && comparison[kWallNs].verdict != row.verdict;
    default:
      return is_there(metric);
  }
}

size_t depth_of(Metric metric) {
  using enum Metric;
  if (std::ranges::find(kBudgetMetrics, metric) != kBudgetMetrics.end()) return 2;
  constexpr std::array kParts{kComputeNs, kCollectiveNs, kBusyNs,   kIdleNs,
                              kH2dCopies, kD2hCopies,    kH2dBytes, kD2hBytes};
  return std::ranges::find(kParts, metric) != kParts.end() ? 1 : 0;
}

std::string value_text(const MetricComparison& row, Which side) {
  return row.value[side] ? format_metric(row.metric, *row.value[side]) : "unknown";
}

std::string interval_text(const MetricComparison& row) {
  if (!row.difference) return "";
  if (row.exact) return "exact";
  return "± " + format_metric(row.metric, row.difference->margin);
}

// "Same" is kept for figures that look the same, and "inconclusive" for those that were not judged.
std::string_view outcome_text(const MetricComparison& row) {
  constexpr double kLooksTheSame = 0.005;
  if (!row.difference || row.has_moved()) return name_of(row.verdict);
  if (row.verdict == Verdict::kInconclusive) return "too noisy";
  if (std::abs(row.difference->delta) <= kLooksTheSame * row.difference->base) return "same";
  return row.difference->is_clear() ? "within threshold" : "within noise";
}

std::vector<Column> columns_for_runs(const ComparedRuns& runs) {
  std::vector<Column> columns{{"", ColumnKind::kLabel}, {runs.names.front()}};
  for (size_t run = 1; run < runs.names.size(); ++run) {
    columns.insert(columns.end(), {{runs.names[run]}, {""}});
  }
  return columns;
}

CompareSection metrics_side_by_side(const ComparedRuns& runs) {
  Table table(columns_for_runs(runs));
  for (const auto& [metric, label] : headline_rows(runs.comparisons)) {
    std::vector<Cell> cells{label, value_text(runs.comparisons.front()[metric], Which::kBase)};
    for (const Comparison& comparison : runs.comparisons) {
      const MetricComparison& row = comparison[metric];
      cells.emplace_back(value_text(row, Which::kCandidate));
      cells.emplace_back(format_metric_change(row),
                         row.has_moved() ? tone_of(row.verdict) : Tone::kFaint);
    }
    table.add_row(std::move(cells));
  }
  return {runs.comparisons.front().per_call ? "Per call" : "Per step",
          "medians, and the change from the first run", std::move(table)};
}

CompareSection classes_side_by_side(const ComparedRuns& runs) {
  std::map<KernelClass, std::vector<double>> ns_by_class;
  for (size_t run = 0; run < runs.comparisons.size(); ++run) {
    for (const ClassComparison& row : runs.comparisons[run].classes) {
      std::vector<double>& ns = ns_by_class[row.kernel_class];
      ns.resize(runs.names.size());
      ns.front() = row.ns.base;
      ns[run + 1] = row.ns.candidate;
    }
  }
  Table table(columns_for_runs(runs));
  for (const auto& [kernel_class, ns] : ns_by_class) {
    std::vector<Cell> cells{std::string(name_of(kernel_class))};
    for (size_t run = 0; run < ns.size(); ++run) {
      cells.emplace_back(format_metric(Metric::kKernelNs, ns[run]));
      if (run == 0) continue;
      cells.emplace_back(ns.front() > 0 ? format_change(ns[run] / ns.front() - 1) : "",
                         Tone::kFaint);
    }
    table.add_row(std::move(cells));
  }
  return {"By class", "mean kernel time", std::move(table)};
}

}  // namespace

Verdict ComparedRuns::worst_verdict() const {
  for (const Verdict verdict : {Verdict::kRegressed, Verdict::kInconclusive, Verdict::kSame}) {
    if (std::ranges::find(comparisons, verdict, &Comparison::verdict) != comparisons.end()) {
      return verdict;
    }
  }
  return Verdict::kImproved;
}

std::vector<std::string> ComparedRuns::warnings() const {
  std::vector<std::string> all;
  for (const Comparison& comparison : comparisons) {
    for (const std::string& warning : comparison.warnings) {
      if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
    }
  }
  return all;
}

Tone tone_of(Verdict verdict) {
  constexpr std::array kTones{Tone::kFaint, Tone::kGood, Tone::kBad, Tone::kNotice};
  return kTones[static_cast<size_t>(verdict)];
}

std::vector<std::pair<Metric, std::string>> headline_rows(std::span<const Comparison> comparisons) {
  std::vector<std::pair<Metric, std::string>> rows;
  for (const MetricInfo& info : kMetrics) {
    if (std::ranges::any_of(
            comparisons, [&](const Comparison& one) { return is_worth_a_row(info.metric, one); })) {
      rows.emplace_back(info.metric,
                        std::string(2 * depth_of(info.metric), ' ').append(info.label));
    }
  }
  return rows;
}

CompareSection headline_section(const Comparison& comparison) {
  Table table({{"", ColumnKind::kName},
               {"Base"},
               {"New"},
               {"Change"},
               {""},
               {fmt::format("{:.3g}% interval", comparison.confidence * 100)},
               {"", ColumnKind::kLabel}});
  for (const auto& [metric, label] : headline_rows(std::span(&comparison, 1))) {
    const MetricComparison& row = comparison[metric];
    const Tone tone = tone_of(row.verdict);
    const bool decides = metric == Metric::kWallNs || metric == comparison.kernel_metric;
    const Tone emphasis = decides ? Tone::kHeading : Tone::kPlain;
    table.add_row({{label, emphasis},
                   {value_text(row, Which::kBase), emphasis},
                   {value_text(row, Which::kCandidate), emphasis},
                   {row.delta() ? format_metric_signed(metric, *row.delta()) : "", tone},
                   {row.change().value_or(0) != 0 ? format_change(*row.change()) : "", tone},
                   {interval_text(row), Tone::kFaint},
                   {std::string(outcome_text(row)), tone}});
  }
  return {comparison.per_call ? "Per call" : "Per step",
          comparison.per_call ? "one call of each kernel; medians" : "medians of the steady steps",
          std::move(table)};
}

std::vector<CompareSection> side_by_side_sections(const ComparedRuns& runs) {
  return {metrics_side_by_side(runs), classes_side_by_side(runs)};
}

std::string description_of(const SideDescription& side) {
  std::vector<std::string> parts{side.tool, side.device};
  std::erase(parts, "");
  if (side.runs > 1) parts.push_back(count_of(static_cast<double>(side.runs), "run"));
  parts.push_back(
      side.steps == 0
          ? "no steps"
          : count_of(static_cast<double>(side.steps),
                     side.step_source == StepSource::kInferred ? "inferred step" : "step"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string sensitivity_of(const Comparison& comparison) {
  std::vector<std::string> parts;
  for (const auto& [metric, name] : {std::pair{comparison.kernel_metric, "kernel time"},
                                     std::pair{Metric::kWallNs, "step time"}}) {
    const MetricComparison& row = comparison[metric];
    if (!row.difference || row.difference->base <= 0) continue;
    parts.push_back(fmt::format("{} of {} (noise floor {})", format_detectable(row), name,
                                format_percent(row.noise_floor / row.difference->base)));
  }
  if (parts.empty()) return "";
  return fmt::format("Smallest detectable change: {}.", fmt::join(parts, ", "));
}

std::vector<std::string> findings_that_differ(const Comparison& comparison) {
  std::vector<std::string> sentences;
  for (const Which side : kBothSides) {
    std::vector<std::string_view> ids;
    for (const FindingSummary& finding : comparison.sides[side].own_findings) {
      if (std::ranges::find(ids, finding.id) == ids.end()) ids.push_back(finding.id);
    }
    if (ids.empty()) continue;
    sentences.push_back(fmt::format(
        "Findings {}: {}.", side == Which::kBase ? "gone" : "that are new", fmt::join(ids, ", ")));
  }
  return sentences;
}

}  // namespace stepscope
