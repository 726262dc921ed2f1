#include "history/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "history/run_entry.h"

namespace stepscope {
namespace {

constexpr size_t kFewestBaseRuns = 3;
constexpr size_t kFewestNoiseRuns = 6;

class Gate {
 public:
  Gate(const HistoryReader& history, const RunSummary& summary, const GateOptions& options)
      : history_(history), summary_(summary), options_(options) {}

  GateResult check(const SeriesInfo& wanted, const CommitInfo& commit) {
    result_ = {wanted, options_.base_branch, commit};
    run_ = record_of(summary_, commit);
    if (!load_base()) return result_;
    compare_with_typical_run();
    for (size_t metric = 0; metric < kTrackedMetrics.size(); ++metric) judge_metric(metric);
    result_.reason = obstacle();
    if (result_.reason.empty()) {
      conclude();
    } else {
      for (GatedMetric& metric : result_.metrics) metric.verdict = Verdict::kInconclusive;
    }
    return result_;
  }

 private:
  bool load_base() {
    const std::vector<SeriesInfo> all = history_.all_series();
    const SeriesInfo& wanted = result_.series;
    const auto found = std::ranges::find_if(all, [&](const SeriesInfo& series) {
      return series.name == wanted.name && series.backend == wanted.backend &&
             series.gpu == wanted.gpu;
    });
    if (found == all.end()) {
      result_.reason = fmt::format("The history has no runs of {}; it has {}.", wanted.label(),
                                   list_series(all));
      return false;
    }
    std::vector<RunRecord> runs = history_.runs(found->id);
    // A run that was added before its check must not vouch for itself.
    std::erase_if(runs, [&](const RunRecord& run) {
      return run.fingerprint == run_.fingerprint && run.commit.id == run_.commit.id;
    });
    base_ = make_series(*found, std::move(runs), options_.base_branch);
    base_.acceptances = history_.acceptances(found->id);
    result_.base_branch = base_.branch;
    return true;
  }

  void compare_with_typical_run() {
    const auto baseline = find_baseline(base_, kKernelTimeMetric);
    const auto typical = baseline ? load_summary(history_, baseline->typical_run) : std::nullopt;
    if (!typical) return;
    comparison_ = compare(*typical, summary_);
    base_has_steps_ = typical->has_steps();
    result_.notes = comparison_->warnings;
  }

  // Until the history knows its own noise, the floors that `compare` states stand in.
  std::optional<double> margin_for(size_t metric, const Baseline& baseline) const {
    const std::optional<Metric> compared = metric_with_key(kTrackedMetrics[metric].key);
    if (!compared) return std::nullopt;
    if (comparison_ && info_of(*compared).follows_host &&
        comparison_->sides.base.tool != comparison_->sides.candidate.tool) {
      return std::nullopt;
    }
    const bool is_time = kTrackedMetrics[metric].unit == TrackedUnit::kNanoseconds;
    const double whole = kTrackedMetrics[metric].decides
                             ? baseline.level
                             : run_.figures[kStepTimeMetric].value_or(baseline.level);
    const double smallest = is_time ? options_.smallest_fraction * whole : 0;
    if (baseline.noise_runs >= kFewestNoiseRuns) return std::max(smallest, baseline.margin());
    if (!comparison_ || base_.runs.size() < kFewestBaseRuns) return std::nullopt;
    const MetricComparison& stated = (*comparison_)[*compared];
    return std::max({smallest, stated.noise_floor, stated.threshold, 2 * baseline.spread});
  }

  void judge_metric(size_t metric) {
    const auto baseline = run_.figures[metric] ? find_baseline(base_, metric) : std::nullopt;
    if (!baseline) return;
    const bool gates = options_.metrics.empty() ? kTrackedMetrics[metric].decides
                                                : std::ranges::count(options_.metrics, metric) > 0;
    GatedMetric& judged = result_.metrics.emplace_back(GatedMetric{
        metric, gates, *run_.figures[metric], *baseline, margin_for(metric, *baseline)});
    if (!judged.margin) return;
    const double delta = judged.value - baseline->level;
    if (delta <= *judged.margin) {
      judged.verdict = delta < -*judged.margin ? Verdict::kImproved : Verdict::kSame;
      return;
    }
    judged.verdict = Verdict::kRegressed;
    judged.accepted =
        is_accepted_commit() ||
        (baseline->accepted_level && judged.value - *baseline->accepted_level <= *judged.margin);
    if (gates && !judged.accepted) note_if_base_has_moved(judged);
  }

  // An acceptance that names a level covers only that level.
  bool is_accepted_commit() const {
    return std::ranges::any_of(base_.acceptances, [&](const Acceptance& acceptance) {
      return is_same_commit(acceptance.commit, run_.commit.id) &&
             !acceptance.level[kKernelTimeMetric];
    });
  }

  void note_if_base_has_moved(const GatedMetric& judged) {
    const auto is_at_level = [&](const Point& point) {
      return point.figures[judged.metric].value_or(0) - judged.baseline.level <= *judged.margin;
    };
    const auto last_good = std::find_if(base_.points.rbegin(), base_.points.rend(), is_at_level);
    if (last_good == base_.points.rbegin()) return;
    result_.notes.push_back(fmt::format(
        "The base branch's own {} has been beyond the limit since commit {}, so the cause may be "
        "there.",
        kTrackedMetrics[judged.metric].label, short_commit(last_good.base()->commit.id)));
  }

  // Why no verdict can be given, or nothing.
  std::string obstacle() const {
    if (!summary_.damage.empty()) return fmt::format("The run {}.", summary_.damage);
    if (summary_.steady_steps < kFewestSteps && (summary_.has_steps() || base_has_steps_)) {
      return fmt::format("The run has {}, and a verdict needs {}.",
                         count_of(summary_.steady_steps, "steady step"), kFewestSteps);
    }
    if (base_.runs.size() < kFewestBaseRuns) {
      return fmt::format("The history has {} on the base branch, and a verdict needs {}.",
                         count_of(base_.runs.size(), "run"), kFewestBaseRuns);
    }
    for (const size_t metric : options_.metrics) {
      if (std::ranges::count(result_.metrics, metric, &GatedMetric::metric) > 0) continue;
      return fmt::format("The run and the history do not both have {}.",
                         kTrackedMetrics[metric].key);
    }
    const auto decides = [](const GatedMetric& metric) { return metric.gates && metric.margin; };
    if (std::ranges::any_of(result_.metrics, decides)) return {};
    if (comparison_) return "Nothing that gates can be compared across capture tools.";
    return "The base branch has too few results for step time or kernel time. Imported results "
           "count once they are imported with --metric.";
  }

  // "step time +12%, kernel time +14%"
  std::string list_moves(Verdict verdict, bool accepted) const {
    std::string list;
    for (const GatedMetric& metric : result_.metrics) {
      if (!metric.gates || metric.verdict != verdict || metric.accepted != accepted) continue;
      const auto change = relative_change(metric.baseline.level, metric.value);
      list += fmt::format("{}{} {}", list.empty() ? "" : ", ", kTrackedMetrics[metric.metric].label,
                          change ? format_change(*change) : "up from 0");
    }
    return list;
  }

  void conclude() {
    const std::string regressed = list_moves(Verdict::kRegressed, false);
    const std::string accepted = list_moves(Verdict::kRegressed, true);
    const std::string improved = list_moves(Verdict::kImproved, false);
    result_.verdict = Verdict::kSame;
    if (!regressed.empty()) {
      result_.verdict = Verdict::kRegressed;
      result_.reason = fmt::format("Worse than the base branch's noise explains: {}.", regressed);
    } else if (!accepted.empty()) {
      result_.reason = fmt::format("Worse, and accepted as intended: {}.", accepted);
    } else if (!improved.empty()) {
      result_.verdict = Verdict::kImproved;
      result_.reason = fmt::format("Better than the base branch's noise explains: {}.", improved);
    } else {
      result_.reason = "Within the base branch's run-to-run noise.";
    }
    const auto moved = [](const GatedMetric& metric) {
      return metric.margin && metric.verdict != Verdict::kSame;
    };
    if (comparison_ && std::ranges::any_of(result_.metrics, moved)) {
      const GatedMetric& first = result_.metrics.front();
      result_.cause = cause_from(*comparison_, first.metric == kStepTimeMetric && moved(first));
    }
    if (result_.metrics.front().baseline.noise_runs < kFewestNoiseRuns) {
      result_.notes.push_back(fmt::format(
          "The limits are those of 'stepscope compare' until the history has {} different runs.",
          kFewestNoiseRuns));
    }
  }

  const HistoryReader& history_;
  const RunSummary& summary_;
  const GateOptions& options_;
  RunRecord run_;
  Series base_;
  bool base_has_steps_ = true;
  std::optional<Comparison> comparison_;
  GateResult result_;
};

}  // namespace

GateResult check_run(const HistoryReader& history, const SeriesInfo& series,
                     const CommitInfo& commit, const RunSummary& summary,
                     const GateOptions& options) {
  return Gate(history, summary, options).check(series, commit);
}

}  // namespace stepscope
