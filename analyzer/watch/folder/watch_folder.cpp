#include "watch/folder/watch_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "contract/folder_lock.h"
#include "contract/watch_files.h"
#include "import/folder/rank_files.h"
#include "record/converter.h"
#include "record/spool_claim.h"

namespace stepscope {
namespace {

// Longer than the longest capture, with its attaching and detaching.
constexpr int64_t kLongestRequestNs = 180'000'000'000;

void remove_process_folder(const ProcessFolder& process) {
  std::error_code ignored;
  for (const CaptureNote& capture : process.status.captures)
    std::filesystem::remove(process.path / capture.file, ignored);
  for (const std::string_view name : {kStepFileName, kGpuFileName, kStatusFileName})
    std::filesystem::remove(process.path / name, ignored);
  std::filesystem::remove(process.path, ignored);
}

// What a watcher that was killed has left of its own.
void remove_dead_spools(const std::filesystem::path& folder) {
  const std::string prefix = job::output_for_watch(folder);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().native().starts_with(prefix.substr(prefix.rfind('/') + 1)) ||
        first_process_is_running(entry.path()))
      continue;
    if (SpoolClaim::try_existing(entry.path())) std::filesystem::remove_all(entry.path(), ignored);
  }
}

void note_unseen_death(ProcessFolder& process) {
  ProcessStatus& status = process.status;
  if (status.state != "running" ||
      job::is_running({status.pid, status.start_unix_ns, status.host}, process.path))
    return;
  status.state = "died";
  for (Hang& hang : status.hangs) {
    if (hang.outcome == "suspected" || hang.outcome == "open") hang.outcome = "died";
  }
}

}  // namespace

bool is_watch_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path / kWatchFolderMark, ignored);
}

void prepare_watch_folder(const std::filesystem::path& folder, int64_t rank, bool force) {
  if (job::has_rank_placeholder(folder.native()))
    throw Error(folder, "has %r, but all the ranks of a job share one folder");
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error(folder, "cannot be made: " + failure.message());
  // In this order, since another watcher may be starting too.
  const auto is_trace = [](const std::filesystem::path& entry) { return !is_spool_folder(entry); };
  if (!is_watch_folder(folder) && std::ranges::any_of(rank_entries_of(folder), is_trace) &&
      !is_watch_folder(folder))
    throw Error(folder, "holds traces already; name another folder");
  write_file(folder / kWatchFolderMark, "'stepscope report' reads this folder.\n");

  std::vector<ProcessFolder> earlier = list_process_folders(folder);
  if (rank >= 0) {
    std::erase_if(earlier, [&](const ProcessFolder& process) {
      return process.status.rank >= 0 && process.status.rank != rank;
    });
  }
  const auto runs = [](const ProcessFolder& process) { return process.status.state == "running"; };
  if (earlier.empty() || std::ranges::any_of(earlier, runs)) return;
  if (!force) throw Error(folder, "holds an earlier job; --force or STEPSCOPE_FORCE=1 replaces it");
  std::ranges::for_each(earlier, remove_process_folder);
  remove_dead_spools(folder);
}

std::vector<ProcessFolder> list_process_folders(const std::filesystem::path& folder) {
  std::vector<ProcessFolder> processes;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    std::error_code ignored;
    const std::filesystem::path file = entry.path() / kStatusFileName;
    if (std::filesystem::exists(file, ignored))
      note_unseen_death(processes.emplace_back(ProcessFolder{entry.path(), read_status(file)}));
  }
  if (failure) throw Error(folder, "cannot be read: " + failure.message());
  std::ranges::sort(processes, {}, [](const ProcessFolder& process) {
    return std::pair(process.status.rank, process.status.start_unix_ns);
  });
  return processes;
}

std::string process_label(const ProcessStatus& status) {
  return status.rank >= 0 ? fmt::format("rank {}", status.rank)
                          : fmt::format("process {}", status.pid);
}

std::vector<ProcessFolder> request_captures(const std::filesystem::path& folder) {
  if (!is_watch_folder(folder)) throw Error(folder, "is not the folder of 'stepscope watch'");
  // The watcher may be about to notice a process that has only just begun.
  constexpr int kPollsForFirstProcess = 100;
  for (int polls = 0; polls < kPollsForFirstProcess && list_process_folders(folder).empty();
       ++polls)
    pause_between_polls();
  std::vector<ProcessFolder> asked = list_process_folders(folder);
  std::erase_if(asked, [](const ProcessFolder& one) { return one.status.state != "running"; });
  if (asked.empty()) throw Error(folder, "has no running process that uses the GPU");
  const int64_t start_ns = job::now_ns();
  write_file(folder / kRequestFileName, fmt::format("{}-{}", start_ns, getpid()));
  for (ProcessFolder& process : asked) {
    ProcessStatus& status = process.status;
    // Any new answer will do, as another request may have overtaken ours.
    for (const std::string earlier = status.answered_request; status.answered_request == earlier;) {
      if (status.state != "running" || job::now_ns() - start_ns > kLongestRequestNs) {
        status.why_not_captured =
            status.state == "running" ? "its watcher did not answer" : "it has ended";
        break;
      }
      pause_between_polls();
      status = read_status(process.path / kStatusFileName);
      note_unseen_death(process);
    }
  }
  return asked;
}

}  // namespace stepscope
