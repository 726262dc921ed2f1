#include "watch/report/late_ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace stepscope {
namespace {

constexpr int64_t kLargestWorld = 1 << 20;

using StatusByRank = std::map<int64_t, const ProcessStatus*>;

// The record of a rank that has only just gone quiet tells as much as any.
const Hang* quiet_of(const ProcessStatus& status) {
  return status.hangs.empty() || status.hangs.back().outcome == "resumed" ? nullptr
                                                                          : &status.hangs.back();
}

bool has_unfinished_work(const Hang& hang) {
  return std::ranges::any_of(hang.streams,
                             [](const HungStream& one) { return one.unfinished > 0; });
}

bool is_in_collective(const Hang& hang) {
  return std::ranges::any_of(hang.streams, &HungStream::waits_in_collective);
}

// Nothing if it holds for all of them, since it then singles out none.
std::vector<int64_t> ranks_where(const StatusByRank& ranks,
                                 const std::function<bool(const ProcessStatus&)>& holds) {
  std::vector<int64_t> chosen;
  for (const auto& [rank, status] : ranks) {
    if (holds(*status)) chosen.push_back(rank);
  }
  return chosen.size() < ranks.size() ? chosen : std::vector<int64_t>();
}

LateRanks ranks_with_fewest(const StatusByRank& ranks, int64_t Hang::* count, const char* what) {
  int64_t fewest = INT64_MAX;
  int64_t most = 0;
  for (const auto& [rank, status] : ranks) {
    fewest = std::min(fewest, quiet_of(*status)->*count);
    most = std::max(most, quiet_of(*status)->*count);
  }
  return {ranks_where(ranks, [&](const auto& one) { return quiet_of(one)->*count == fewest; }),
          fmt::format("only {} {}, where others have {}", fewest, what, most)};
}

// All of them are quiet. Ranks of a pipeline differ in their counts anyway, so those come last.
LateRanks late_among_quiet(const StatusByRank& ranks) {
  const bool all_are_marked = std::ranges::all_of(
      ranks, [](const auto& entry) { return entry.second->step_source == "markers"; });
  const std::vector<LateRanks> signs{
      {ranks_where(ranks, [](const auto& one) { return !has_unfinished_work(*quiet_of(one)); }),
       "held up on the host, with an idle GPU, while the others wait on theirs"},
      {ranks_where(ranks, [](const auto& one) { return !is_in_collective(*quiet_of(one)); }),
       "held up by work of its own on the GPU, while the others wait in a collective"},
      ranks_with_fewest(ranks, &Hang::collectives, "collectives launched"),
      all_are_marked ? ranks_with_fewest(ranks, &Hang::steps, "steps done") : LateRanks()};
  const auto found =
      std::ranges::find_if(signs, [](const LateRanks& sign) { return !sign.ranks.empty(); });
  return found != signs.end() ? *found : LateRanks();
}

// A late rank may have gone on, or ended, only when the others had given up waiting for it.
std::vector<ProcessStatus> as_during_last_hang(std::span<const ProcessStatus> latest) {
  std::vector<ProcessStatus> processes(latest.begin(), latest.end());
  const Hang* wait = nullptr;
  for (const ProcessStatus& status : latest) {
    const Hang* hang = lasting_hang_of(status);
    if (hang != nullptr && (wait == nullptr || hang->until_unix_ns > wait->until_unix_ns))
      wait = hang;
  }
  if (wait == nullptr) return processes;
  for (ProcessStatus& status : processes) {
    if (status.updated_unix_ns > std::midpoint(wait->since_unix_ns, wait->until_unix_ns))
      status.state = "running";
    if (status.hangs.empty()) continue;
    Hang& own = status.hangs.back();
    if (own.since_unix_ns < wait->until_unix_ns && own.until_unix_ns > wait->until_unix_ns)
      own.outcome = "open";
  }
  return processes;
}

}  // namespace

const Hang* lasting_hang_of(const ProcessStatus& status) {
  const Hang* hang = quiet_of(status);
  return hang != nullptr && hang->outcome != "suspected" ? hang : nullptr;
}

LateRanks find_late_ranks(std::span<const ProcessStatus> processes) {
  const std::vector<ProcessStatus> in_hang = as_during_last_hang(processes);
  StatusByRank ranks;
  int64_t world_size = 0;
  for (const ProcessStatus& status : in_hang) {
    if (status.rank >= 0) ranks[status.rank] = &status;
    world_size = std::clamp(status.world_size, world_size, kLargestWorld);
  }
  const auto waits = [](const auto& entry) {
    const Hang* hang = lasting_hang_of(*entry.second);
    return hang != nullptr && has_unfinished_work(*hang);
  };
  const auto hangs = [](const auto& entry) { return lasting_hang_of(*entry.second) != nullptr; };
  if (std::ranges::none_of(ranks, hangs)) return {};

  // A rank that is quiet on the host while others have ended may merely be saving the model.
  if (std::ranges::any_of(ranks, waits)) {
    LateRanks late{.reason = "no sign of it in this folder"};
    for (int64_t rank = 0; rank < world_size; ++rank) {
      if (!ranks.contains(rank)) late.ranks.push_back(rank);
    }
    if (!late.ranks.empty()) return late;
    late = {ranks_where(ranks,
                        [](const auto& one) { return !quiet_of(one) && one.state != "running"; }),
            "ended, while the others wait"};
    if (!late.ranks.empty()) return late;
    late = {ranks_where(ranks, [](const auto& one) { return !quiet_of(one); }),
            "still at other work, while the others wait"};
    if (!late.ranks.empty()) return late;
  }
  std::erase_if(ranks, [](const auto& entry) { return quiet_of(*entry.second) == nullptr; });
  return late_among_quiet(ranks);
}

}  // namespace stepscope
