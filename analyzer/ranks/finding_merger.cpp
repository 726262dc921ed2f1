#include "ranks/finding_merger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "base/units.h"
#include "findings/communication.h"
#include "import/folder/rank_roster.h"
#include "ranks/stalls_in_turn.h"
#include "replay/replay.h"

namespace stepscope {
namespace {

constexpr double kShareOfStepThatMatters = 0.05;

std::string where_seen(const Finding& finding, const Spread& stake, size_t job_ranks) {
  if (finding.ranks.size() == 1) return fmt::format("Only on rank {}.", finding.shown_rank);
  const std::string least = format_duration(stake.min);
  const std::string most = format_duration(stake.max);
  return fmt::format(
      "Shown for rank {}. On {}, {} is at stake.", finding.shown_rank,
      finding.ranks.size() == job_ranks ? "every rank" : ranks_text(finding.ranks),
      least == most ? most : fmt::format("from {} to {} (rank {})", least, most, stake.max_rank));
}

}  // namespace

FindingMerger::Key FindingMerger::key_of(const std::vector<Finding>& findings, size_t index) {
  const Finding& own = findings[index];
  const auto is_alike = [&](const Finding& other) {
    return other.id == own.id && other.kind == own.kind;
  };
  return {own.id, own.kind, std::ranges::count_if(std::span(findings).first(index), is_alike)};
}

void FindingMerger::add(size_t place, const Report& rank) {
  const std::vector<Finding>& findings = rank.findings;
  if (rank.outlook.replayed_ns && rank.outlook.flaw.empty()) {
    int64_t idle_ns = rank.overview.gpu.starved_ns();
    for (const Finding& finding : findings)
      idle_ns -= is_about_stalls(finding) ? finding.ns_per_step : 0;
    Unlisted& unlisted = unlisted_[place];
    unlisted.unexplained_idle_ns = std::max(static_cast<double>(idle_ns), 0.0);
    for (const auto& [id, ns] : rank.outlook.savings)
      unlisted.savings_ns[id] = std::max(unlisted.savings_ns[id], ns);
  }
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    Sightings& seen = sightings_[key_of(findings, index)];
    if (seen.ns_by_place.empty() || finding.ns_per_step > seen.worst.ns_per_step) {
      seen.worst = finding;
      seen.worst_place = place;
    }
    seen.ns_by_place.emplace_back(place, finding.ns_per_step);
    if (finding.saving) seen.saving_ns_by_place[place] = static_cast<double>(finding.saving->ns);
  }
}

bool FindingMerger::price_for_job(const Sightings& seen, const std::vector<int64_t>& numbers,
                                  const JobPace& pace, Report& job, Finding& finding) const {
  // Collectives are priced once it is known who waits for whom.
  if (!pace.has_ranks() || !finding.saving || finding.saving->ns == 0 ||
      is_about_collectives(finding) || finding.kind.value_or(job.run.kind) != job.run.kind)
    return true;
  const std::map<size_t, double>& savings_ns = seen.saving_ns_by_place;
  const auto step_ns = static_cast<double>(job.overview.cycle_ns());
  const bool is_of_stalls = is_about_stalls(finding);
  // Where most ranks have it, the others may have fallen just short of its rule.
  const double least_ns = 2 * savings_ns.size() > numbers.size()
                              ? std::ranges::min(savings_ns | std::views::values)
                              : 0;
  std::map<int64_t, double> by_rank;
  for (const auto& [place, rank] : unlisted_) {
    const auto hidden = rank.savings_ns.find(finding.id);
    by_rank[numbers[place]] =
        hidden != rank.savings_ns.end()
            ? static_cast<double>(hidden->second)
            : std::min(least_ns,
                       is_of_stalls ? rank.unexplained_idle_ns : kShareOfStepThatMatters * step_ns);
  }
  for (const auto& [place, ns] : savings_ns) by_rank[numbers[place]] = ns;
  const JobPace::Gain gain = pace.gain_of(by_rank, is_of_stalls);
  const auto own_ns = static_cast<double>(finding.saving->ns);
  if (std::abs(gain.ns - own_ns) < kReplayTolerance * step_ns) return true;
  finding.saving->scale(gain.ns / own_ns);
  job.outlook.forget_fixes();
  // Of two causes that each make a rank the slowest, neither may hide the other.
  if (gain.if_none_held_back_ns - gain.ns < kShareOfStepThatMatters * step_ns)
    return is_shown(finding, gain.ns, step_ns);
  finding.evidence.push_back(fmt::format(
      "Rank {} would then hold the job back. With that mended too, this saves up to {}.",
      gain.slowest_rank, format_duration(gain.if_none_held_back_ns)));
  return true;
}

void FindingMerger::finish(const std::vector<int64_t>& numbers, size_t typical_place,
                           const JobPace& pace, Report& job) const {
  const std::vector<Finding>& typical_findings = job.findings;
  std::multimap<size_t, Finding> in_typical_order;
  for (const auto& [key, seen] : sightings_) {
    Finding finding = seen.worst;
    finding.shown_rank = numbers[seen.worst_place];
    size_t place_in_typical = typical_findings.size();
    for (size_t index = 0; index < typical_findings.size(); ++index) {
      if (key_of(typical_findings, index) != key) continue;
      finding = typical_findings[index];
      finding.shown_rank = numbers[typical_place];
      place_in_typical = index;
    }
    std::vector<RankValue> stakes;
    for (const auto& [place, ns] : seen.ns_by_place) {
      finding.ranks.push_back(numbers[place]);
      finding.ns_on_all_ranks += ns;
      stakes.push_back({numbers[place], static_cast<double>(ns)});
    }
    std::ranges::sort(finding.ranks);
    // The ranks without it may hold the job back.
    if (finding.saving && finding.ranks.size() < numbers.size()) finding.saving->least_ns = 0;
    if (numbers.size() > 1) {
      if (!price_for_job(seen, numbers, pace, job, finding)) continue;
      finding.evidence.insert(finding.evidence.begin(),
                              where_seen(finding, *spread_of(stakes), numbers.size()));
    }
    in_typical_order.emplace(place_in_typical, std::move(finding));
  }
  std::vector<Finding> merged;
  merged.reserve(in_typical_order.size());
  for (auto& [place, finding] : in_typical_order) merged.push_back(std::move(finding));
  rank_findings(merged);
  job.findings = std::move(merged);
}

void price_waiting(Report& job, double wait_ns, Finding& finding) {
  if (!job.outlook.flaw.empty()) return;
  finding.saving = {std::llround(wait_ns), std::llround(wait_ns / 2), std::llround(wait_ns),
                    "that no rank waits for another"};
  job.outlook.forget_fixes();
}

}  // namespace stepscope
