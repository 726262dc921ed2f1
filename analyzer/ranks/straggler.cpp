#include "ranks/straggler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/quantile.h"
#include "base/units.h"
#include "import/folder/rank_roster.h"
#include "ranks/finding_merger.h"

namespace stepscope {
namespace {

constexpr double kLeastShareOfStep = 0.03;
constexpr double kLeastShareOfCollectives = 0.1;
constexpr double kLeastShareOfSteps = 0.75;
constexpr double kLeastShareOfMeanWait = 0.1;  // Less in a step is noise.

// In one step. Without steps, the whole run is one.
struct CollectiveTimes {
  double collective_ns = 0;
  double exposed_ns = 0;
};

// A rank that lost records, or takes no part in collectives, would only look late.
std::optional<CollectiveTimes> times_of(const Report& job, const StepGrid& grid, size_t rank,
                                        size_t step) {
  const RankRow& row = job.ranks.rows[rank];
  if (!row.counted || row[Metric::kCollectiveNs].value_or(0) <= 0) return std::nullopt;
  if (grid.steps() == 0) {
    if (!row.damage.empty()) return std::nullopt;
    return CollectiveTimes{*row[Metric::kCollectiveNs],
                           row[Metric::kBudgetCommunicationNs].value_or(0)};
  }
  const StepOnRank* times = grid.at(rank, step);
  if (!times || times->phase == StepPhase::kPartial) return std::nullopt;
  return CollectiveTimes{static_cast<double>(times->collective_ns),
                         static_cast<double>(times->communication_ns)};
}

std::vector<size_t> steps_to_judge(const Report& job, const StepGrid& grid) {
  if (grid.steps() == 0) return {0};
  std::vector<size_t> steps;
  for (const StepPhase phase : {StepPhase::kSteady, StepPhase::kWarmup}) {
    for (size_t step = 0; step < std::min(grid.steps(), job.steps.size()); ++step) {
      if (job.steps[step].phase == phase) steps.push_back(step);
    }
    if (!steps.empty()) break;
  }
  return steps;
}

// The upper quartile of `sorted` without one `own` value. So of two ranks each is set against the
// other, and those that wait give the measure even where most ranks are slow.
double usual_of_others(const std::vector<double>& sorted, double own) {
  const auto skipped = static_cast<size_t>(std::ranges::lower_bound(sorted, own) - sorted.begin());
  const size_t at = (sorted.size() - 1) * 3 / 4;
  return sorted[at < skipped ? at : at + 1];
}

// How one rank stands to the others, step by step.
struct Lateness {
  std::vector<float> waits_ns;  // The others' time in collectives beyond its own.
  double own_ns = 0;            // These are sums.
  double others_ns = 0;
  double others_exposed_ns = 0;
  size_t steps_last = 0;

  double wait_ns() const { return stepscope::mean(waits_ns); }
  double mean(double sum) const { return sum / static_cast<double>(waits_ns.size()); }
  bool is_consistent() const {
    const double least_ns = std::max(kLeastShareOfMeanWait * wait_ns(), 0.0);
    const auto late = std::ranges::count_if(waits_ns, [&](float ns) { return ns > least_ns; });
    return late > 0 && mean(static_cast<double>(late)) >= kLeastShareOfSteps;
  }
};

std::vector<Lateness> lateness_by_rank(const Report& job, const StepGrid& grid) {
  std::vector<Lateness> all(job.ranks.rows.size());
  for (const size_t step : steps_to_judge(job, grid)) {
    std::vector<std::pair<size_t, CollectiveTimes>> present;
    std::vector<double> collective_ns;
    std::vector<double> exposed_ns;
    for (size_t rank = 0; rank < job.ranks.rows.size(); ++rank) {
      const std::optional<CollectiveTimes> times = times_of(job, grid, rank, step);
      if (!times) continue;
      present.emplace_back(rank, *times);
      collective_ns.push_back(times->collective_ns);
      exposed_ns.push_back(times->exposed_ns);
    }
    if (present.size() < 2) continue;
    std::ranges::sort(collective_ns);
    std::ranges::sort(exposed_ns);
    for (const auto& [rank, own] : present) {
      const double others_ns = usual_of_others(collective_ns, own.collective_ns);
      Lateness& lateness = all[rank];
      lateness.waits_ns.push_back(static_cast<float>(others_ns - own.collective_ns));
      lateness.own_ns += own.collective_ns;
      lateness.others_ns += others_ns;
      lateness.others_exposed_ns += usual_of_others(exposed_ns, own.exposed_ns);
      lateness.steps_last += own.collective_ns == collective_ns.front() ? 1 : 0;
    }
  }
  return all;
}

struct Suspect {
  Metric metric;
  std::string_view activity;
  std::string_view remedy;
};

constexpr auto kSuspects = std::to_array<Suspect>({
    {Metric::kBudgetKernelsNs, "runs kernels",
     "Give each rank the same work (batch, sequence lengths, shards, experts). If they have it, "
     "check this GPU's clocks, power limit and temperature, or move the rank to another node."},
    {Metric::kIdleNs, "leaves its GPU idle",
     "Find what holds up this rank's host: data loading, logging or saving that only it does, or "
     "cores that it shares with other processes."},
    {Metric::kBudgetCopiesNs, "copies",
     "Check what this rank copies that the others do not, its PCIe link, and that it runs on the "
     "CPU socket nearest to its GPU."},
});

// `late` lists all the ranks that the others wait for.
void explain(const Report& job, const RankRow& row, const std::vector<int64_t>& late,
             double wait_ns, Finding& finding) {
  const auto usual_ns = [&](const Suspect& suspect) {
    std::vector<double> values;
    for (const RankRow& other : job.ranks.rows) {
      if (other.counted && !std::ranges::binary_search(late, other.rank))
        values.push_back(other[suspect.metric].value_or(0));
    }
    return median(values);
  };
  const auto excess_ns = [&](const Suspect& suspect) {
    return row[suspect.metric].value_or(0) - usual_ns(suspect);
  };
  const Suspect suspect = std::ranges::max(kSuspects, {}, excess_ns);
  if (excess_ns(suspect) >= wait_ns / 2) {
    finding.evidence.push_back(fmt::format("It {} for {}, where the median of the others is {}.",
                                           suspect.activity, format_duration(*row[suspect.metric]),
                                           format_duration(usual_ns(suspect))));
    finding.remedy = suspect.remedy;
  } else {
    finding.remedy =
        "Its own work does not account for the wait, so it begins its steps late: look at what it "
        "does before and between them.";
  }
  finding.remedy += fmt::format(" Its trace is {}: compare that with another rank's.", row.file);
}

}  // namespace

void add_straggler(const StepGrid& grid, Report& job) {
  if (!job.ranks.are_several()) return;
  const std::vector<Lateness> all = lateness_by_rank(job, grid);
  std::vector<double> waits_ns;
  waits_ns.reserve(all.size());
  const double longest_ns = job.ranks.spread(Metric::kCycleNs).value_or(Spread{}).max;
  for (const Lateness& lateness : all) {
    const double wait_ns = lateness.is_consistent() ? lateness.wait_ns() : 0;
    // Nobody waits for the ranks of another group, whose steps are simply shorter.
    const double ahead_ns =
        longest_ns - job.ranks.rows[waits_ns.size()][Metric::kCycleNs].value_or(0);
    waits_ns.push_back(
        std::ssize(lateness.waits_ns) >= kFewestSteps && ahead_ns > wait_ns / 2 ? 0 : wait_ns);
  }
  const size_t last = std::ranges::max_element(waits_ns) - waits_ns.begin();
  const double wait_ns = waits_ns[last];
  if (wait_ns <= 0 || std::ranges::count(job.findings, "straggler", &Finding::id) > 0) return;
  const Lateness& late = all[last];
  // Waiting that kernels hide costs nothing.
  const double stake_ns = std::min(wait_ns, late.mean(late.others_exposed_ns));
  if (stake_ns < kLeastShareOfStep * job.ranks.spread(Metric::kCycleNs).value_or(Spread{}).median ||
      wait_ns < kLeastShareOfCollectives * late.mean(late.others_ns)) {
    return;
  }

  const RankRow& row = job.ranks.rows[last];
  Finding finding{.id = "straggler", .ns_per_step = std::llround(stake_ns), .shown_rank = row.rank};
  for (size_t rank = 0; rank < waits_ns.size(); ++rank) {
    if (waits_ns[rank] >= wait_ns / 2) finding.ranks.push_back(job.ranks.rows[rank].rank);
  }
  finding.message = fmt::format(
      "The others wait for {}: {} spends {} {} in collectives, and they spend {}.",
      ranks_text(finding.ranks), finding.ranks.size() == 1 ? "it" : ranks_text({row.rank}),
      format_duration(late.mean(late.own_ns)), grid.steps() > 0 ? "per step" : "of the run",
      format_duration(late.mean(late.others_ns)));
  if (grid.steps() > 0) {
    finding.evidence.push_back(
        late.waits_ns.size() == 1
            ? "This rests on one step; record more to see whether it is always this rank."
            : fmt::format("Rank {} is the last to arrive in {} of {} steps.", row.rank,
                          late.steps_last, late.waits_ns.size()));
  }
  explain(job, row, finding.ranks, wait_ns, finding);
  // A rank's host goes on working while its GPU waits, so not all of the wait need be lost.
  const std::optional<int64_t> most_ns = std::ranges::count(finding.ranks, job.ranks.typical) == 0
                                             ? job.outlook.free_collectives_ns
                                             : std::nullopt;
  price_waiting(job, most_ns ? std::min(stake_ns, static_cast<double>(*most_ns)) : stake_ns,
                finding);
  job.ranks.straggler = row.rank;
  job.findings.push_back(std::move(finding));
  rank_findings(job.findings);
}

}  // namespace stepscope
