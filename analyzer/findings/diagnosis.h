#pragma once

#include "findings/fix.h"
#include "replay/critical_path.h"
#include "replay/replay.h"

namespace stepscope {

// What the replay of a run says besides the savings. Times are per step.
struct Outlook {
  std::optional<int64_t> replayed_ns;
  std::string flaw;  // As in Replay. If there is one, the rest is empty.
  std::optional<int64_t> untraced_ns;
  std::optional<CriticalPath> critical_path;
  std::optional<int64_t> fixed_ns;  // Once the first `fixes` findings are all fixed.
  int64_t fixes = 0;
  std::vector<std::string> later;  // The ids of what would be worth fixing only then.

  // For pricing a fix to a job of several ranks: the saving of every rule that fired, shown or not,
  // and what this rank would gain if its collectives took no time.
  std::vector<NamedTime> savings;
  std::optional<int64_t> free_collectives_ns;

  // Where no replay can combine them.
  void fix_first_of(const std::vector<Finding>& findings, int64_t step_ns);
  void forget_fixes() {
    fixed_ns.reset();
    fixes = 0;
    later.clear();
  }
};

bool is_shown(const Finding& finding, double saving_ns, double step_ns);

struct Diagnosis {
  std::vector<Finding> findings;  // Ranked.
  Outlook outlook;
};

Diagnosis diagnose(const Analysis& analysis);
// With findings that were made for each kind of step, and weighted by its share of the steps.
Diagnosis diagnosis_of(const Analysis& analysis, std::vector<Finding> findings);

// All that the rules find, whatever it would save.
std::vector<Proposal> apply_rules(const Replay& replay);

}  // namespace stepscope
