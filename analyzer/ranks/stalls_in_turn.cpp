#include "ranks/stalls_in_turn.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/quantile.h"
#include "base/units.h"
#include "ranks/finding_merger.h"

namespace stepscope {
namespace {

constexpr double kLeastCostOfTurns = 0.05;  // Of the step.
// A rank that is last more often than this is a straggler.
constexpr double kMostShareOfOneRank = 0.6;
constexpr std::array<std::string_view, 5> kStallFindings{
    "garbage-collection", "data-loading", "recompilation", "host-gap", "alloc-in-step"};

struct Turns {
  double wait_ns = 0;  // Per step.
  size_t steps = 0;    // In which the others wait.
  std::map<size_t, double> wait_ns_by_rank;
};

// In each step, the wait for the rank that has most of `figure`, as far as collectives expose it.
Turns turns_of(const StepGrid& grid, const Report& job, int64_t (*figure)(const StepOnRank&)) {
  constexpr double kShortestWait = 0.1;  // Of the step.
  const double shortest_wait_ns = kShortestWait * static_cast<double>(job.overview.cycle_ns());
  Turns turns;
  const std::vector<size_t> steps = representative_among(job.steps);
  for (const size_t step : steps) {
    std::vector<int64_t> figures_ns;
    std::vector<int64_t> exposed_ns;
    std::pair<int64_t, size_t> last{-1, 0};
    for (size_t rank = 0; rank < job.ranks.rows.size(); ++rank) {
      const StepOnRank* times = grid.at(rank, step);
      if (!times || times->phase == StepPhase::kPartial) continue;
      figures_ns.push_back(figure(*times));
      exposed_ns.push_back(times->communication_ns);
      last = std::max(last, {figure(*times), rank});
    }
    const double wait_ns = std::min(static_cast<double>(last.first) - quantile(figures_ns, 0),
                                    quantile(exposed_ns, 1) - quantile(exposed_ns, 0));
    if (wait_ns < shortest_wait_ns) continue;
    ++turns.steps;
    turns.wait_ns += wait_ns / static_cast<double>(steps.size());
    turns.wait_ns_by_rank[last.second] += wait_ns / static_cast<double>(steps.size());
  }
  return turns;
}

void add_finding_of_turns(const Turns& turns, std::string message, std::string remedy,
                          Report& job) {
  Finding finding{.id = "straggler",
                  .message = std::move(message),
                  .ns_per_step = std::llround(turns.wait_ns),
                  .remedy = std::move(remedy),
                  .shown_rank = job.ranks.typical};
  for (const auto& [rank, wait_ns] : turns.wait_ns_by_rank)
    finding.ranks.push_back(job.ranks.rows[rank].rank);
  price_waiting(job, turns.wait_ns, finding);
  job.findings.push_back(std::move(finding));
}

}  // namespace

bool is_about_stalls(const Finding& finding) {
  return std::ranges::count(kStallFindings, finding.id) > 0;
}

void add_uneven_steps(const StepGrid& grid, Report& job) {
  if (grid.steps() == 0 || !job.ranks.are_several() ||
      std::ranges::count(job.findings, "straggler", &Finding::id) > 0)
    return;
  const Turns turns = turns_of(
      grid, job, [](const StepOnRank& step) { return step.cycle_ns - step.communication_ns; });
  double explained_ns = 0;
  for (const Finding& finding : job.findings) {
    if (is_about_stalls(finding) || finding.id == "throttled" || finding.id == "pipeline-bubble")
      explained_ns += static_cast<double>(finding.ns_on_all_ranks);
  }
  if (std::cmp_less(turns.steps, kFewestSteps) || explained_ns > turns.wait_ns / 2 ||
      turns.wait_ns < kLeastCostOfTurns * static_cast<double>(job.overview.cycle_ns()))
    return;
  const bool is_one = turns.wait_ns_by_rank.size() == 1;
  const int64_t first = job.ranks.rows[turns.wait_ns_by_rank.begin()->first].rank;
  add_finding_of_turns(
      turns,
      fmt::format("In {}, {} has more to do and the others wait for it: the job loses {} per step.",
                  count_of(static_cast<double>(turns.steps), "step"),
                  is_one ? fmt::format("rank {}", first) : "one rank or another",
                  format_duration(turns.wait_ns)),
      "Give the ranks equal work in each step: batch by length or by tokens, and balance the "
      "experts.",
      job);
  if (is_one) job.ranks.straggler = first;
  rank_findings(job.findings);
}

void add_stalls_in_turn(const StepGrid& grid, Report& job) {
  if (grid.steps() == 0 || !job.ranks.are_several()) return;
  const auto step_ns = static_cast<double>(job.overview.cycle_ns());
  const Turns turns = turns_of(grid, job, [](const StepOnRank& step) { return step.starved_ns; });
  if (turns.wait_ns < kLeastCostOfTurns * step_ns) return;
  for (const auto& [rank, wait_ns] : turns.wait_ns_by_rank) {
    if (wait_ns > kMostShareOfOneRank * turns.wait_ns) return;
  }
  const std::string in_turn =
      fmt::format("{} stall in turn, in {}, and the others wait for each:",
                  count_of(static_cast<double>(turns.wait_ns_by_rank.size()), "rank"),
                  count_of(static_cast<double>(turns.steps), "step"));
  double unexplained_ns = turns.wait_ns;
  for (Finding& finding : job.findings) {
    const double cost_ns = std::min(static_cast<double>(finding.ns_on_all_ranks), turns.wait_ns);
    if (!is_about_stalls(finding) || cost_ns <= static_cast<double>(finding.ns_per_step)) {
      continue;
    }
    finding.ns_per_step = std::llround(cost_ns);
    finding.message +=
        fmt::format(" {} the job loses {} per step.", in_turn, format_duration(cost_ns));
    unexplained_ns -= cost_ns;
  }
  if (unexplained_ns > turns.wait_ns / 2) {
    add_finding_of_turns(
        turns,
        fmt::format("{} the job loses {} per step.", in_turn, format_duration(turns.wait_ns)),
        "Look for what each rank does now and then, such as collecting garbage, logging or waiting "
        "for data. Have all ranks do it in the same step, or move it off the launching thread.",
        job);
  }
  rank_findings(job.findings);
}

}  // namespace stepscope
