#include "watch/report/explained_capture.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/quantile.h"
#include "base/units.h"
#include "import/open_run.h"
#include "watch/live/stall_rule.h"

namespace stepscope {
namespace {

constexpr double kGrowthOfNewFinding = 0.25;    // Of the change in step time.
constexpr double kLeastGrowthOfFinding = 0.02;  // Of the step.

StepOptions step_options_for(const ProcessStatus& status) {
  if (status.step_source != "markers") return {.ignore_markers = true};
  return {.marker_pattern = fmt::format(R"(^\Q{}\E[0-9 #_:-]*( \[.*)?$)", status.step_marker)};
}

// A finding points at its costliest line, which misleads if it is another that has grown.
std::vector<Finding> grown_findings(const Report& healthy, const Report& slow,
                                    const std::optional<CodeLine>& grown_line) {
  const double least_ns =
      std::max(kLeastGrowthOfFinding * healthy.overview.cycle_ns(),
               kGrowthOfNewFinding * (slow.overview.cycle_ns() - healthy.overview.cycle_ns()));
  std::vector<Finding> grown;
  for (const Finding& finding : slow.findings) {
    const auto before = std::ranges::find(healthy.findings, finding.id, &Finding::id);
    const int64_t before_ns = before != healthy.findings.end() ? before->ns_per_step : 0;
    if (static_cast<double>(finding.ns_per_step - before_ns) <= least_ns) continue;
    grown.push_back(finding);
    if (grown_line && before_ns > 0 && before->origin == finding.origin &&
        finding.origin != grown_line) {
      grown.back().origin.reset();
      grown.back().inner_line.reset();
    }
  }
  return grown;
}

// Of the GPU for a line on the host. Both are of one process, so no line has moved.
std::optional<std::pair<CodeLine, Sides<double>>> most_grown_wait(const Sides<CodeTotals>& code) {
  std::map<CodeLine, Sides<double>> waits_ns;
  Sides<double> all_ns;
  for (const Which side : kBothSides) {
    for (const HostLine& row : code[side].host_lines) {
      waits_ns[row.line][side] += row.step_ns;
      all_ns[side] += row.step_ns;
    }
  }
  if (all_ns.candidate <= all_ns.base) return {};  // The wait has only moved between lines.
  return *std::ranges::max_element(
      waits_ns, {}, [](const auto& wait) { return wait.second.candidate - wait.second.base; });
}

void find_cause(const Report& healthy, const Report& slow, ExplainedCapture& one) {
  const Comparison& comparison = one.compared.comparisons.front();
  const double least_ns = kGrowthOfNewFinding * comparison.step_time().delta().value_or(0);
  std::optional<CodeLine> grown_line;
  std::string culprit;
  if (!comparison.gpu_cause.empty()) {
    culprit = comparison.gpu_cause + " That could explain it.";
  } else if (!comparison.kernels.empty() && least_ns > 0 &&
             comparison.kernels.front().delta_ns() > least_ns) {
    const KernelPair& kernel = comparison.kernels.front();
    culprit = fmt::format("{} went from {} to {} a step{}.", kernel.name,
                          format_duration(kernel.ns().base), format_duration(kernel.ns().candidate),
                          kernel.cause.empty() ? "" : " (" + kernel.cause + ")");
  } else if (const auto grown = most_grown_wait({healthy.code, slow.code});
             grown && least_ns > 0 && grown->second.candidate - grown->second.base > least_ns) {
    const auto& [line, ns] = *grown;
    grown_line = line;
    culprit = fmt::format("Its wait for {}:{} went from {} to {} a step.", line.file, line.line,
                          format_duration(ns.base), format_duration(ns.candidate));
  }
  one.new_findings = grown_findings(healthy, slow, grown_line);
  if (one.is_against_itself) {
    one.summary = fmt::format("A step that stalls takes {}, and the others {}.",
                              format_duration(slow.overview.cycle_ns()),
                              format_duration(healthy.overview.cycle_ns()));
  } else {
    one.summary = comparison.explanation.empty() ? comparison.reason : comparison.explanation;
  }
  if (!culprit.empty()) one.summary += " " + culprit;
  one.cause = one.summary;
  if (culprit.empty() && !one.new_findings.empty())
    one.cause += " " + one.new_findings.front().message;
}

// Of its usual steps, and of those that stall. Nothing if none does.
std::optional<Sides<Report>> reports_apart(const Trace& trace, const ReportOptions& options) {
  const Steps steps = find_steps(trace, options.steps);
  std::vector<double> cycles_ns;
  for (const size_t place : steps.representative())
    cycles_ns.push_back(static_cast<double>(steps.items[place].cycle_ns()));
  if (cycles_ns.empty()) return {};
  // Tracing lengthens the usual step, so a stall need not double it here.
  const double usual_ns = median(std::move(cycles_ns));
  const auto stalls = [&](const Step& step) {
    return step.outlier && static_cast<double>(step.cycle_ns()) - usual_ns >=
                               std::max(StallRule::kShortestNs, usual_ns / 2);
  };
  if (std::ranges::none_of(steps.items, stalls)) return {};
  const Survey survey = survey_of(trace);
  const auto report_of = [&](bool of_stalls) {
    Steps chosen = steps;
    for (Step& step : chosen.items) {
      if (step.phase == StepPhase::kSteady && stalls(step) != of_stalls)
        step.phase = StepPhase::kWarmup;
    }
    return report(Analysis(trace, std::move(chosen), survey, options.bytes), options);
  };
  return Sides<Report>{report_of(false), report_of(true)};
}

}  // namespace

void explain_capture(const ProcessStatus& status, const Progress& progress, ExplainedCapture& one) {
  const ReportOptions options{{step_options_for(status)}};
  std::optional<Sides<Report>> reports;
  if (one.capture.reason == "stalls") reports = reports_apart(open_run(one.file), options);
  one.is_against_itself = reports.has_value();
  if (!reports)
    reports = {report(one.healthy_file, options, progress), report(one.file, options, progress)};
  std::vector<ComparedSide> sides{
      {one.is_against_itself ? "usual steps" : one.healthy_file.filename()}, {one.file.filename()}};
  sides[0].add(reports->base, sides[0].name);
  sides[1].add(reports->candidate, sides[1].name);
  one.compared = compare(sides);
  find_cause(reports->base, reports->candidate, one);
}

}  // namespace stepscope
