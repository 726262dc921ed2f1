#include "contract/folder_lock.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ctime>
#include <filesystem>

#include "contract/proc_stat.h"

namespace stepscope::job {
namespace {

// A zombie is not running, and nor is a later process that got the same pid.
bool process_runs_since(int64_t pid, int64_t unix_ns) {
  std::istringstream fields = stat_fields_in("/proc/" + std::to_string(pid));
  std::string state;
  fields >> state;
  std::string skipped;
  for (int field = 4; field < 22; ++field) fields >> skipped;
  double start_ticks = 0;
  if (!(fields >> start_ticks) || state == "Z" || state == "X") return false;
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const double age_s = static_cast<double>(since_boot.tv_sec) -
                       start_ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
  constexpr double kClockSlackS = 60;
  return age_s + kClockSlackS >= static_cast<double>(now_ns() - unix_ns) / 1e9;
}

bool changed_lately(const std::filesystem::path& folder) {
  constexpr auto kLongestSilence = std::chrono::minutes(1);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const auto now = std::filesystem::file_time_type::clock::now();
    if (entry.last_write_time(ignored) > now - kLongestSilence) return true;
  }
  return false;
}

bool add_owner_link(const std::string& folder, bool unless_one_lives) {
  const Identity self = Identity::starting_now();
  for (int number = 0;; ++number) {
    const std::string link = folder + "/" + std::string(kOwnerPrefix) + std::to_string(number);
    if (symlink(self.text().c_str(), link.c_str()) == 0) return true;
    if (errno != EEXIST) return errno != ENOENT;  // With no links either, anyone may go ahead.
    std::error_code ignored;
    const auto owner = Identity::parse(std::filesystem::read_symlink(link, ignored).native());
    if (!owner || !unless_one_lives) continue;
    if (owner->first_pid == self.first_pid && owner->is_on_this_host()) continue;
    if (is_running(*owner, folder)) return false;
  }
}

}  // namespace

bool take_folder(const std::string& folder, int lock_descriptor) {
  if (flock(lock_descriptor, LOCK_EX | LOCK_NB) == 0) return true;
  return errno != EWOULDBLOCK && add_owner_link(folder, /*unless_one_lives=*/true);
}

void inherit_folder(const std::string& folder, int lock_descriptor) {
  if (flock(lock_descriptor, LOCK_EX | LOCK_NB) != 0)
    add_owner_link(folder, /*unless_one_lives=*/false);
}

bool is_running(const Identity& process, const std::string& folder) {
  return process.is_on_this_host() ? process_runs_since(process.first_pid, process.start_ns)
                                   : changed_lately(folder);
}

}  // namespace stepscope::job
