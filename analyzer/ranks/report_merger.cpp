#include "ranks/report_merger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/quantile.h"
#include "ranks/stalls_in_turn.h"
#include "ranks/straggler.h"
#include "ranks/waits_in_collectives.h"

namespace stepscope {
namespace {

// Only the ranks of the best grade in a job count towards its figures. The others would pull them
// down, or are not per step.
int grade_of(const Report& rank) {
  const bool has_work = rank.overview.counts.kernels + rank.overview.counts.whole_graphs > 0;
  return (has_work ? 4 : 0) + (rank.has_steps() ? 2 : 0) + (rank.run.steady_steps > 0 ? 1 : 0);
}

RankRow row_of(const Report& rank) {
  RankRow row{.file = rank.file,
              .damage = rank.run.damage,
              .clock_origin_unix_ns = rank.clock_origin_unix_ns};
  row.steps.reserve(rank.steps.size());
  for (const ReportStep& step : rank.steps) {
    row.steps.push_back({step.number.value_or(kUnknown), step.start_ns, step.wall_ns(),
                         step.cycle_ns(), step.gpu.starved_ns(), step.counts.collective_ns,
                         step.gpu.communication, step.phase});
  }
  for (const MetricInfo& info : kMetrics) {
    std::optional<double>& figure = row.figures[static_cast<size_t>(info.metric)];
    if (!rank.has_steps() || info.metric == Metric::kCycleNs) {
      figure = info.in(rank.overview, rank.coverage);
    } else if (const MetricSeries* series = rank.run.series(info.metric)) {
      figure = series->mean;
    }
  }
  return row;
}

// Among the undamaged ranks if there are any, with the usual number of steps if any has it. Ranks
// that no collective keeps in step are as slow as the slowest, so a quicker one cannot stand for
// them.
size_t typical_index(const AcrossRanks& ranks) {
  constexpr double kLeastShareOfSlowest = 0.98;
  double slowest_ns = 0;
  for (const RankRow& row : ranks.rows) {
    if (row.counted && row.damage.empty() && std::ssize(row.steps) >= kFewestSteps)
      slowest_ns = std::max(slowest_ns, *row[Metric::kCycleNs]);
  }
  std::vector<size_t> step_counts;
  for (const RankRow& row : ranks.rows) {
    if (row.counted) step_counts.push_back(row.steps.size());
  }
  const double usual_steps = median(step_counts);
  std::map<Metric, double> medians;
  for (const Metric metric : {Metric::kCycleNs, Metric::kComputeNs, Metric::kCollectiveNs}) {
    medians[metric] = ranks.spread(metric).value_or(Spread{}).median;
  }
  const auto oddness = [&](const RankRow& row) {
    double distance_ns = 0;
    for (const auto& [metric, middle] : medians) {
      distance_ns += std::abs(row[metric].value_or(0) - middle);
    }
    return std::tuple(!row.counted, !row.damage.empty(),
                      row[Metric::kCycleNs] < kLeastShareOfSlowest * slowest_ns,
                      static_cast<double>(row.steps.size()) < usual_steps, distance_ns, row.rank);
  };
  return std::ranges::min_element(ranks.rows, {}, oddness) - ranks.rows.begin();
}

}  // namespace

void ReportMerger::add(const Report& rank) {
  const size_t place = ranks_.rows.size();
  ranks_.rows.push_back(row_of(rank));
  collectives_.add(rank);
  add_fields(rank.totals, totals_);
  add_fields(rank.startup, startup_);
  add_whole_trace(rank.code, code_);
  for (const MetricInfo& metric : kCountMetrics) {
    if (metric.needs) coverage_.*metric.needs &= rank.coverage.*metric.needs;
  }
  for (const QualityNote& note : rank.run.quality) {
    quality_.add(note);
    places_by_note_[note.id].push_back(place);
  }
  Grade& grade = grades_[grade_at_.emplace_back(grade_of(rank))];
  ++grade.ranks;
  grade.run.add(rank.run);
  grade.findings.add(place, rank);
  add_kernels(rank, grade);
}

void ReportMerger::add_kernels(const Report& rank, Grade& grade) {
  for (const ReportKernel& kernel : rank.kernels) {
    const auto [entry, added] = kernel_places_.try_emplace(kernel.name, kernels_.size());
    if (added) {
      kernels_.push_back(kernel);
    } else {
      kernels_[entry->second].count += kernel.count;
      kernels_[entry->second].total_ns += kernel.total_ns;
    }
    auto& [calls, ns] = grade.calls_and_ns[entry->second];
    calls += kernel.step_calls;
    ns += kernel.step_ns;
  }
}

void ReportMerger::finish_kernels(const Grade& grade, Report& merged) {
  for (ReportKernel& typical : merged.kernels) {
    const auto place = kernel_places_.find(typical.name);
    if (place == kernel_places_.end()) continue;  // Its job is still running.
    ReportKernel& sums = kernels_[place->second];
    typical.count = sums.count;
    typical.total_ns = sums.total_ns;
    sums = std::move(typical);
  }
  for (ReportKernel& kernel : kernels_) kernel.step_calls = kernel.step_ns = 0;
  for (const auto& [place, sums] : grade.calls_and_ns) {
    kernels_[place].step_calls = sums.first / static_cast<double>(grade.ranks);
    kernels_[place].step_ns = sums.second / static_cast<double>(grade.ranks);
  }
  std::ranges::stable_sort(kernels_, std::greater(), &ReportKernel::total_ns);
  merged.kernels = std::move(kernels_);
}

Report ReportMerger::finish(const RankRoster& roster, bool is_folder,
                            const std::function<Report(size_t)>& rank_at) {
  const std::vector<int64_t> numbers = roster.ranks();
  auto& [best, grade] = *grades_.rbegin();
  for (size_t place = 0; place < numbers.size(); ++place) {
    ranks_.rows[place].rank = numbers[place];
    ranks_.rows[place].counted = grade_at_[place] == best;
  }
  ranks_.world_size = roster.world_size();
  if (is_folder) ranks_.missing = roster.missing_ranks();
  const size_t typical = typical_index(ranks_);
  ranks_.typical = numbers[typical];
  std::ranges::sort(ranks_.rows, {}, &RankRow::rank);

  Report merged = rank_at(typical);
  merged.ranks = std::move(ranks_);
  merged.coverage = coverage_;
  merged.totals = totals_;
  merged.startup = startup_;
  // A rank's own kernels are in order already, and its own summary is exact.
  if (numbers.size() > 1) {
    finish_kernels(grade, merged);
    merged.code.clear_whole_trace();
    add_whole_trace(code_, merged.code);
    merged.run = grade.run.finish(merged.run);
  }
  const StepGrid grid(merged.ranks);
  merged.ranks.matching = grid.matching();
  merged.ranks.steps = grid.spreads();
  const std::map<int64_t, double> transfer_shares = collectives_.finish(grid, numbers, merged);
  grade.findings.finish(numbers, typical, JobPace(grid, merged, transfer_shares), merged);
  add_stalls_in_turn(grid, merged);
  add_straggler(grid, merged);
  add_uneven_steps(grid, merged);
  separate_waits_from_transfers(transfer_shares, merged);
  if (merged.ranks.are_several() && merged.outlook.fixes == 0)
    merged.outlook.fix_first_of(merged.findings, merged.overview.cycle_ns());
  describe_run(is_folder ? roster.notes() : std::vector<QualityNote>(), numbers, merged);
  return merged;
}

void ReportMerger::describe_run(std::vector<QualityNote> notes, const std::vector<int64_t>& numbers,
                                Report& merged) {
  RunSummary& run = merged.run;
  if (numbers.size() > 1) {
    run.capture.rank.reset();
    run.capture.world_size = merged.ranks.world_size.value_or(std::ssize(numbers));
  }
  run.findings = summarize_findings(merged.findings);
  const auto lost = std::ranges::find(notes, true, &QualityNote::records_lost);
  if (lost != notes.end()) run.damage = fmt::format("is not one whole job ({})", lost->id);
  std::vector<int64_t> left_out;
  for (const RankRow& row : merged.ranks.rows) {
    if (!row.counted) left_out.push_back(row.rank);
    if (run.damage.empty() && !row.damage.empty()) {
      run.damage =
          numbers.size() > 1 ? fmt::format("{} on rank {}", row.damage, row.rank) : row.damage;
    }
  }
  if (!left_out.empty()) {
    notes.push_back(
        {"ranks-left-out",
         fmt::format("Counted in the totals only, for lack of steady steps or GPU work: {}.",
                     ranks_text(left_out)),
         std::ssize(left_out)});
  }
  for (QualityNote note : quality_.notes()) {
    std::vector<int64_t> ranks;
    for (const size_t place : places_by_note_[note.id]) ranks.push_back(numbers[place]);
    if (numbers.size() > 1)
      note.message = fmt::format("On {}: {}", ranks_text(ranks), note.message);
    notes.push_back(std::move(note));
  }
  run.quality = std::move(notes);
}

}  // namespace stepscope
