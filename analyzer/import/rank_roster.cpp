#include "import/rank_roster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "import/rank_files.h"

namespace stepscope {
namespace {

constexpr int64_t kLargestJob = 1 << 20;

std::string first_few(std::vector<std::string> items) {
  constexpr size_t kNamed = 8;
  const size_t more = items.size() - std::min(items.size(), kNamed);
  items.resize(items.size() - more);
  return fmt::format("{}{}", fmt::join(items, "; "),
                     more > 0 ? fmt::format("; and {} more", more) : "");
}

}  // namespace

std::string ranks_text(std::vector<int64_t> ranks) {
  constexpr size_t kRunsNamed = 12;
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  std::vector<std::string> runs;
  size_t first = 0;
  while (first < ranks.size() && runs.size() < kRunsNamed) {
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    if (last == first + 1) last = first;
    runs.push_back(last == first ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
    first = last + 1;
  }
  return fmt::format("{} {}{}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(runs, ", "),
                     first < ranks.size() ? fmt::format(" and {} more", ranks.size() - first) : "");
}

std::string cause_in(const Error& error, const std::filesystem::path& file) {
  const std::string message = error.what();
  const std::string prefix = file.string() + ": ";
  return message.starts_with(prefix) ? message.substr(prefix.size()) : message;
}

bool RankRoster::admit(const std::string& file, const Capture& capture) {
  const auto is_plausible = [](std::optional<int64_t> number, int64_t least) {
    return number && *number >= least && *number <= kLargestJob;
  };
  const std::optional<int64_t> rank =
      is_plausible(capture.rank, 0) ? capture.rank : rank_in_name(file);
  if (rank && !stated_.insert(*rank).second) {
    repeats_.push_back(fmt::format("{} (rank {})", file, *rank));
    return false;
  }
  admitted_.push_back(rank);
  if (is_plausible(capture.world_size, 1)) world_sizes_.insert(*capture.world_size);
  return true;
}

void RankRoster::add_unreadable(const std::string& file, const std::string& cause) {
  unreadable_.push_back({file, cause, rank_in_name(file)});
}

std::vector<int64_t> RankRoster::ranks() const {
  std::vector<int64_t> ranks;
  int64_t next_free = 0;
  for (const std::optional<int64_t>& rank : admitted_) {
    while (stated_.contains(next_free)) ++next_free;
    ranks.push_back(rank ? *rank : next_free++);
  }
  return ranks;
}

std::optional<int64_t> RankRoster::world_size() const {
  return world_sizes_.empty() ? std::nullopt : std::optional(*world_sizes_.rbegin());
}

std::vector<int64_t> RankRoster::missing_ranks() const {
  const std::vector<int64_t> numbers = ranks();
  const std::set<int64_t> present(numbers.begin(), numbers.end());
  std::set<int64_t> expected;
  for (const Unreadable& file : unreadable_) {
    if (file.rank) expected.insert(*file.rank);
  }
  int64_t first = 0;
  int64_t end = world_size().value_or(0);
  // With no size stated, a few holes are missing ranks, but sparse numbers are no ranks at all.
  if (end == 0 && !present.empty() &&
      *present.rbegin() - *present.begin() < 2 * std::ssize(present)) {
    first = *present.rbegin() < 2 * std::ssize(present) ? 0 : *present.begin();
    end = *present.rbegin();
  }
  for (int64_t rank = first; rank < end; ++rank) expected.insert(rank);
  std::vector<int64_t> missing;
  std::ranges::set_difference(expected, present, std::back_inserter(missing));
  return missing;
}

// As settings or execution traces beside the timelines are: no rank is the worse for it.
bool RankRoster::is_spare(const Unreadable& file) const {
  if (file.rank) return stated_.contains(*file.rank);
  return world_size() ? std::ssize(admitted_) >= *world_size() : stated_.size() == admitted_.size();
}

std::vector<QualityNote> RankRoster::notes() const {
  std::vector<std::string> damaged;
  std::vector<std::string> spare;
  std::vector<int64_t> missing = missing_ranks();
  for (const Unreadable& file : unreadable_) {
    const std::string rank = file.rank ? fmt::format("rank {}, ", *file.rank) : "";
    if (is_spare(file)) {
      spare.push_back(file.file + ": " + file.cause);
    } else {
      damaged.push_back(rank + file.file + ": " + file.cause);
      if (file.rank) std::erase(missing, *file.rank);
    }
  }
  const int64_t unnumbered = std::ssize(admitted_) - std::ssize(stated_);
  Quality quality;
  quality.add({"missing-ranks", fmt::format("There is no trace of {}.", ranks_text(missing)),
               std::ssize(missing), /*records_lost=*/true});
  quality.add({"damaged-ranks", fmt::format("Left out as unreadable: {}.", first_few(damaged)),
               std::ssize(damaged), /*records_lost=*/true});
  quality.add({"duplicate-ranks",
               fmt::format("Left out, as an earlier file has the same rank: {}. Keep one run in a "
                           "folder.",
                           first_few(repeats_)),
               std::ssize(repeats_), /*records_lost=*/true});
  quality.add({"mixed-jobs",
               fmt::format("The files disagree on the number of ranks: {}. Some may be left from "
                           "another run.",
                           fmt::join(world_sizes_, ", ")),
               world_sizes_.size() > 1 ? std::ssize(world_sizes_) : 0, /*records_lost=*/true});
  quality.add({"unnumbered-ranks",
               "Files state no rank, nor do their names, so they are numbered in order of name.",
               admitted_.size() > 1 ? unnumbered : 0});
  quality.add({"skipped-files", fmt::format("Not read: {}.", first_few(spare)), std::ssize(spare)});
  return quality.notes();
}

void RankRoster::require_a_rank(const std::filesystem::path& folder) const {
  if (!admitted_.empty()) return;
  const Unreadable& first = unreadable_.front();
  throw Error(folder, fmt::format("no rank can be read; {}: {}", first.file, first.cause));
}

}  // namespace stepscope
