#include "watch/live/peer_holds.h"

#include <cstdlib>

#include "base/files.h"
#include "contract/job.h"

namespace stepscope {
namespace {

constexpr std::string_view kLatestHoldFileName = "latest-hold";
// Further ranks may be held between a step's end and its watcher's look.
constexpr int64_t kLongestLookDelayNs = 1'000'000'000;

}  // namespace

void note_rank_is_held(const std::filesystem::path& job_folder) {
  write_file(job_folder / kLatestHoldFileName, std::to_string(job::now_ns()));
}

bool was_a_rank_held_in(const WatchedStep& step, const std::filesystem::path& job_folder) {
  const std::string text = first_bytes_of(job_folder / kLatestHoldFileName, 32);
  const int64_t held_unix_ns = std::strtoll(text.c_str(), nullptr, 10);
  return held_unix_ns >= step.end_unix_ns - step.total_ns &&
         held_unix_ns <= step.end_unix_ns + kLongestLookDelayNs;
}

}  // namespace stepscope
