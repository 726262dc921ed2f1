#include "ranks/job_pace.h"

#include <algorithm>

#include "base/quantile.h"

namespace stepscope {
namespace {

constexpr double kNoLimit = 1e18;

}  // namespace

JobPace::JobPace(const StepGrid& grid, const Report& job,
                 const std::map<int64_t, double>& transfer_shares) {
  if (!job.ranks.are_several()) return;
  const std::vector<size_t> steps =
      grid.steps() > 0 ? representative_among(job.steps) : std::vector<size_t>();
  // Ranks that no collective keeps in step each go at their own mean pace.
  const bool goes_by_step =
      !steps.empty() && job.ranks.spread(Metric::kCollectiveNs).value_or(Spread{}).max > 0;
  least_waits_ns_.assign(goes_by_step ? steps.size() : 1, kNoLimit);
  for (size_t position = 0; position < job.ranks.rows.size(); ++position) {
    const RankRow& row = job.ranks.rows[position];
    if (!row.counted || !row.damage.empty()) continue;
    const double exposed_ns = row[Metric::kBudgetCommunicationNs].value_or(0);
    const auto share = transfer_shares.find(row.rank);
    const double transfer_ns = share != transfer_shares.end()
                                   ? share->second * row[Metric::kCollectiveNs].value_or(0)
                                   : kNoLimit;
    const StepOnRank mean_step{.cycle_ns = static_cast<int64_t>(row[Metric::kCycleNs].value_or(0)),
                               .communication_ns = static_cast<int64_t>(exposed_ns)};
    Rank& rank = ranks_.emplace_back(Rank{row.rank});
    for (size_t at = 0; at < least_waits_ns_.size(); ++at) {
      const StepOnRank* step = goes_by_step ? grid.at(position, steps[at]) : &mean_step;
      if (step == nullptr || step->phase == StepPhase::kPartial) step = &mean_step;
      // In a step or two, a rank with a shorter cycle has only begun it later.
      const bool may_be_cut_short = goes_by_step && std::ssize(steps) < kFewestSteps;
      const int64_t cycle_ns =
          may_be_cut_short ? std::max(step->cycle_ns, job.overview.cycle_ns()) : step->cycle_ns;
      rank.own_ns.push_back(static_cast<float>(cycle_ns - step->communication_ns));
      rank.extra_starved_ns.push_back(static_cast<float>(step->starved_ns));
      least_waits_ns_[at] = std::clamp(static_cast<double>(step->communication_ns) - transfer_ns,
                                       0.0, least_waits_ns_[at]);
    }
    const float least_ns = std::ranges::min(rank.extra_starved_ns);
    for (float& ns : rank.extra_starved_ns) ns -= least_ns;
  }
}

JobPace::Gain JobPace::gain_of(const std::map<int64_t, double>& savings_ns_by_rank,
                               bool is_of_stalls) const {
  const size_t steps = least_waits_ns_.size();
  std::vector<double> before_ns(steps);
  std::vector<double> after_ns(steps);
  std::vector<double> slowest_saver_ns(steps);
  std::vector<double> largest_cuts_ns(steps);
  std::pair<double, int64_t> slowest{};
  for (const Rank& rank : ranks_) {
    const auto saving = savings_ns_by_rank.find(rank.number);
    if (saving == savings_ns_by_rank.end()) continue;
    const double extra_ns = is_of_stalls ? mean(rank.extra_starved_ns) : 0;
    const double uneven_ns = std::min(saving->second, extra_ns);
    for (size_t at = 0; at < steps; ++at) {
      const double cut_ns = saving->second - uneven_ns +
                            (uneven_ns > 0 ? uneven_ns * rank.extra_starved_ns[at] / extra_ns : 0);
      before_ns[at] = std::max<double>(before_ns[at], rank.own_ns[at]);
      after_ns[at] = std::max(after_ns[at], rank.own_ns[at] - cut_ns);
      largest_cuts_ns[at] = std::max(largest_cuts_ns[at], cut_ns);
      slowest_saver_ns[at] =
          std::max(slowest_saver_ns[at], cut_ns > 0 ? double{rank.own_ns[at]} : 0);
    }
    slowest = std::max(slowest, {mean(rank.own_ns) - saving->second, rank.number});
  }
  Gain gain{.slowest_rank = slowest.second};
  for (size_t at = 0; at < steps; ++at) {
    const double cut_ns = largest_cuts_ns[at];
    gain.ns += std::min(cut_ns, before_ns[at] - after_ns[at] + least_waits_ns_[at]);
    gain.if_none_held_back_ns += std::max(cut_ns - (before_ns[at] - slowest_saver_ns[at]), 0.0);
  }
  gain.ns /= static_cast<double>(steps);
  gain.if_none_held_back_ns /= static_cast<double>(steps);
  return gain;
}

}  // namespace stepscope
