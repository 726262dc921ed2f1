#include "findings/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace stepscope {
namespace {

constexpr double kLeastSaving = 0.01;  // Of the step.
// Of a saving: what the replay's own simplifications may add or take. See docs/whatif.md.
constexpr double kModelError = 0.1;
constexpr size_t kFixesCombined = 3;

std::pair<bool, int64_t> rank_of(const Finding& finding) {
  return {finding.id == "memory-growth", finding.saving ? finding.saving->ns : finding.ns_per_step};
}

bool is_worthwhile(const Replay& replay, double saving_ns) {
  return saving_ns >= kLeastSaving * replay.measured_ns();
}

Outlook outlook_of(const Replay& replay) {
  Outlook outlook{.flaw = replay.flaw(), .untraced_ns = replay.untraced_ns()};
  if (replay.analysis().overview.bound != Bound::kUnknown)
    outlook.replayed_ns = std::llround(replay.replayed_ns());
  if (outlook.flaw.empty()) outlook.critical_path = critical_path_of(replay);
  return outlook;
}

std::optional<int64_t> gain_from_free_collectives_ns(const Replay& replay) {
  const Analysis& analysis = replay.analysis();
  if (analysis.overview.counts.collective_ns <= 0) return std::nullopt;
  const auto is_collective = [&](const GpuWork& item) {
    return analysis.catalog.is_collective(item);
  };
  return std::llround(replay.saving_ns(scaling(is_collective, 0)));
}

// Returns whether it is worth showing.
bool price(const Replay& replay, Proposal& proposal, Outlook& outlook) {
  const Fix& fix = proposal.fix;
  Finding& finding = proposal.finding;
  const double ns = std::max(replay.saving_ns(fix.likely), 0.0);
  outlook.savings.push_back({finding.id, std::llround(ns)});
  if (!is_shown(finding, ns, replay.measured_ns())) return false;
  const double least_ns = fix.least ? replay.saving_ns(*fix.least) : ns;
  const double most_ns = fix.most ? replay.saving_ns(*fix.most) : ns;
  finding.saving = {
      std::llround(ns), std::llround(std::clamp(least_ns, 0.0, (1 - kModelError) * ns)),
      std::llround(
          std::max(most_ns, std::min((1 + kModelError) * ns, (ns + replay.replayed_ns()) / 2))),
      fix.assumption};
  return true;
}

// Returns whether it did.
bool fold_into(const Replay& replay, const Proposal& symptom, Proposal& cause) {
  if (std::ranges::count(symptom.possible_causes, cause.finding.id) == 0) return false;
  const double left_ns = replay.saving_ns(both(cause.fix.likely, symptom.fix.likely)) -
                         static_cast<double>(cause.finding.saving->ns);
  if (symptom.blocked_by != cause.finding.id &&
      left_ns > (1 - cause.least_share_cured) * static_cast<double>(symptom.finding.saving->ns))
    return false;
  cause.finding.evidence.push_back(
      fmt::format("It also shows as {}{}.", symptom.finding.id,
                  is_worthwhile(replay, left_ns)
                      ? ", which will still cost " + format_duration(left_ns) + " after this fix"
                      : ""));
  return true;
}

void fold_symptoms(const Replay& replay, std::vector<Proposal>& proposals) {
  for (auto symptom = proposals.begin(); symptom != proposals.end();) {
    const bool is_folded = std::ranges::any_of(
        proposals, [&](Proposal& cause) { return fold_into(replay, *symptom, cause); });
    symptom = is_folded ? proposals.erase(symptom) : symptom + 1;
  }
}

void combine_fixes(const Replay& replay, const std::vector<Proposal>& ranked,
                   const std::vector<Proposal>& slight, Outlook& outlook) {
  ProgramChange all;
  double saving_ns = 0;
  for (const Proposal& proposal :
       std::span(ranked).first(std::min(ranked.size(), kFixesCombined))) {
    const ProgramChange more = both(all, proposal.fix.likely);
    const double ns = &proposal == ranked.data() ? static_cast<double>(proposal.finding.saving->ns)
                                                 : replay.saving_ns(more);
    all = more;
    if (!is_worthwhile(replay, ns - saving_ns)) continue;
    outlook.fixes = &proposal - ranked.data() + 1;
    saving_ns = ns;
  }
  if (outlook.fixes == 0) return;
  outlook.fixed_ns = std::llround(replay.measured_ns() - saving_ns);
  if (!slight.empty()) saving_ns = replay.saving_ns(all);
  for (const Proposal& proposal : slight) {
    if (std::ranges::count(outlook.later, proposal.finding.id) == 0 &&
        replay.saving_ns(both(all, proposal.fix.likely)) - saving_ns >=
            kLeastSaving * (replay.measured_ns() - saving_ns)) {
      outlook.later.push_back(proposal.finding.id);
    }
  }
}

}  // namespace

// Two findings are about something other than step time.
bool is_shown(const Finding& finding, double saving_ns, double step_ns) {
  return saving_ns >= kLeastSaving * step_ns || finding.id == "launch-queue-full" ||
         finding.id == "memory-growth";
}

void Outlook::fix_first_of(const std::vector<Finding>& findings, int64_t step_ns) {
  if (findings.empty() || !findings[0].saving ||
      static_cast<double>(findings[0].saving->ns) < kLeastSaving * static_cast<double>(step_ns))
    return;
  fixes = 1;
  fixed_ns = step_ns - findings[0].saving->ns;
}

void rank_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), rank_of);
}

Diagnosis diagnosis_of(const Analysis& analysis, std::vector<Finding> findings) {
  const Replay replay{StepsUnderStudy(analysis)};
  Outlook outlook = outlook_of(replay);
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.saving &&
           !is_shown(finding, static_cast<double>(finding.saving->ns), replay.measured_ns());
  });
  rank_findings(findings);
  outlook.fix_first_of(findings, analysis.overview.cycle_ns());
  return {std::move(findings), std::move(outlook)};
}

Diagnosis diagnose(const Analysis& analysis) {
  const Replay replay{StepsUnderStudy(analysis)};
  Diagnosis diagnosis{.outlook = outlook_of(replay)};
  if (analysis.overview.bound == Bound::kUnknown) return diagnosis;
  Outlook& outlook = diagnosis.outlook;
  std::vector<Proposal> proposals = apply_rules(replay);
  if (outlook.flaw.empty()) {
    std::vector<Proposal> worthwhile;
    std::vector<Proposal> slight;
    for (Proposal& proposal : proposals)
      (price(replay, proposal, outlook) ? worthwhile : slight).push_back(std::move(proposal));
    outlook.free_collectives_ns = gain_from_free_collectives_ns(replay);
    proposals = std::move(worthwhile);
    std::ranges::stable_sort(proposals, std::greater(),
                             [](const Proposal& one) { return rank_of(one.finding); });
    fold_symptoms(replay, proposals);
    combine_fixes(replay, proposals, slight, outlook);
  }
  for (Proposal& proposal : proposals) diagnosis.findings.push_back(std::move(proposal.finding));
  rank_findings(diagnosis.findings);
  return diagnosis;
}

}  // namespace stepscope
