#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "origin/autograd.h"
#include "origin/native_stacks.h"
#include "origin/python_stacks.h"

namespace stepscope::collector {

// Says which code is behind each call. For any thread.
class Origins {
 public:
  // `on_new_node` must lead to note_autograd_node.
  Origins(SpoolWriter& writer, void (*on_new_node)(uint64_t));

  // Of the call that this thread is making. 0 if nothing is known.
  uint32_t current(bool is_launch);
  void note_autograd_node(uint64_t number);
  // Around each traced call. The first returns the call's origin.
  uint32_t enter_call(uint32_t correlation_id, bool is_launch);
  void leave_call();

  // The rest is for our own threads.
  // Catches the libraries that were loaded since the last time.
  void watch_libraries();
  // Records where the launching threads are, if none has made a call since the last time. Returns
  // how long to wait for the next.
  int64_t sample_idle_threads();
  bool has_python() const { return python_.has_value(); }

 private:
  struct LaunchingThread {
    uint32_t tid = 0;
    uintptr_t pthread = 0;
    uintptr_t python_state = 0;
    std::atomic<bool> is_in_call = false;
  };

  uint32_t current_locked(bool is_launch, uintptr_t python_state);
  void note_call_edge();
  void note_problem(std::string_view id, std::string_view lack, const std::string& cause);

  static thread_local LaunchingThread* own_thread;

  SpoolWriter& writer_;
  void (*on_new_node_)(uint64_t);
  std::mutex lock_;
  OriginBook book_{writer_};
  NativeStacks native_{writer_, book_};
  std::optional<PythonStacks> python_;
  std::optional<Autograd> autograd_;
  bool has_interpreter_ = false;
  bool has_seen_torch_ = false;
  std::atomic<uint64_t> libraries_loaded_ = 0;

  std::array<LaunchingThread, 64> threads_;  // Others are not sampled.
  std::atomic<uint64_t> call_edges_ = 0;
  uint64_t sampled_call_edges_ = 0;
  int64_t sampled_at_ns_ = 0;
  int64_t idle_since_ns_ = 0;
};

}  // namespace stepscope::collector
