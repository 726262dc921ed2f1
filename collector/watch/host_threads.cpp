#include "watch/host_threads.h"

#include <pthread.h>

#include <algorithm>
#include <map>
#include <thread>

#include "contract/proc_stat.h"
#include "guest.h"
#include "watch/driver_hooks.h"

namespace stepscope::collector {
namespace {

int64_t cpu_time_ns(uint32_t tid) {
  constexpr uint32_t kSchedulerClockOfThread = 6;  // As pthread_getcpuclockid encodes it.
  timespec time{};
  clock_gettime(static_cast<clockid_t>(~tid << 3 | kSchedulerClockOfThread), &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Or has ended. One that waits for a processor or for a page does not.
bool sleeps(uint32_t tid) {
  std::string state;
  job::stat_fields_in("/proc/self/task/" + std::to_string(tid)) >> state;
  return state != "R" && state != "D";
}

}  // namespace

HostThreads::HostThreads(const RingWriter& ring, SpoolWriter& writer)
    : ring_(ring), unused_book_(writer) {
  std::string problem;
  if (const std::optional<Python> python = Python::find(problem))
    python_.emplace(*python, unused_book_);
}

uint8_t HostThreads::own_number() {
  if (!std::exchange(calling_thread.has_number, true)) calling_thread.number = take_number();
  return calling_thread.number;
}

// A free place or, failing that, the place of a thread that has ended.
uint8_t HostThreads::take_number() {
  for (const bool reuses : {false, true}) {
    for (size_t number = 0; number < ring::kSharedThread; ++number) {
      std::atomic<uint32_t>& tid = ring_.control().threads[number].tid;
      uint32_t owner = reuses ? tid.load() : 0;
      if (reuses && syscall(SYS_tgkill, getpid(), owner, 0) == 0) continue;
      if (!tid.compare_exchange_strong(owner, current_thread_id())) continue;
      python_threads_[number].pthread = pthread_self();
      python_threads_[number].state = python_ ? python_->own_state() : 0;
      return static_cast<uint8_t>(number);
    }
  }
  return ring::kSharedThread;
}

// We count ourselves before we look, and the holder holds before it counts, so one sees the other.
[[gnu::noinline, gnu::cold]] void HostThreads::wait_outside(uint8_t number) {
  const int host_errno = errno;
  for (int64_t left_ns = 0; is_held_ != 0 && (left_ns = held_until_ns_ - monotonic_ns()) > 0;) {
    count_calls(number, -1);
    sleep_while_equal(is_held_, 1U, left_ns);
    count_calls(number, 1);
  }
  errno = host_errno;
}

// The pause lets the counts, which have no fence, reach us. It also lets threads come to a hooked
// call, out of those that we do not see.
void HostThreads::hold_until(int64_t deadline_ns) {
  held_until_ns_ = deadline_ns;
  is_held_ = 1;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void HostThreads::release() {
  is_held_ = 0;
  wake_sleepers_on(is_held_);
}

bool HostThreads::are_all_outside(bool but_for_syncs) const {
  return std::ranges::all_of(ring_.control().threads, [&](const ring::Thread& thread) {
    if (thread.open_calls == 0) return true;
    const HookRole role = hooked_calls()[thread.call].role;
    return but_for_syncs && role >= HookRole::kSyncStream && role <= HookRole::kSyncContext;
  });
}

// A sleeper may only be waiting for a lock, or be in a signal handler, so it gets the pause.
bool HostThreads::wait_until_all_move_on(int64_t limit_ns) const {
  constexpr std::chrono::milliseconds kPause(50);
  std::map<uint32_t, int64_t> cpu_ns_by_tid;
  for (const ring::Thread& thread : ring_.control().threads) {
    if (const uint32_t tid = thread.tid) cpu_ns_by_tid[tid] = cpu_time_ns(tid);
  }
  std::this_thread::sleep_for(kPause);
  const auto has_moved_on = [](const auto& thread) {
    const auto& [tid, cpu_ns] = thread;
    return sleeps(tid) || cpu_time_ns(tid) >= cpu_ns + kMillisecond;
  };
  return wait_until(
      [&] {
        std::erase_if(cpu_ns_by_tid, has_moved_on);
        return cpu_ns_by_tid.empty();
      },
      limit_ns);
}

void HostThreads::write_python_stacks() {
  std::string text;
  for (size_t number = 0; python_ && number < ring::kThreads; ++number) {
    const PythonThread& thread = python_threads_[number];
    if (thread.state == 0) continue;
    text += std::to_string(ring_.control().threads[number].tid) + '\n';
    for (std::string& frame : python_->lines_of_other(thread.state, thread.pthread)) {
      std::ranges::replace(frame, '\n', ' ');
      text += ' ' + frame + '\n';
    }
  }
  set_text(ring_.file().python_stacks, text);
}

}  // namespace stepscope::collector
