#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "origin/python_stacks.h"
#include "watch/ring_writer.h"

namespace stepscope::collector {

// The threads that use the driver: which call each is in, and a way to keep them out of it. Unlike
// CallGate it needs no CUPTI, and holds a thread outside CUPTI's code, which detaching requires.
class HostThreads {
 public:
  HostThreads(const RingWriter& ring, SpoolWriter& writer);

  uint8_t own_number();

  // Around each hooked call. Entering waits while the threads are held.
  void enter(uint8_t number) {
    count_calls(number, 1);
    if (is_held_ != 0) [[unlikely]]
      wait_outside(number);
  }
  void enter(uint8_t number, uint32_t call) {
    ring_.control().threads[number].call.store(call, std::memory_order_relaxed);
    enter(number);
  }
  void leave(uint8_t number) { count_calls(number, -1); }

  // Until they are released or the time is up, which a further call may put off. For one thread.
  // It returns when every thread either shows its call or will see the hold.
  void hold_until(int64_t deadline_ns);
  void release();
  bool are_all_outside(bool but_for_syncs) const;

  // Whether each thread has since left the few instructions that it was at, which a preempted one
  // has not. It takes at least 50 ms.
  bool wait_until_all_move_on(int64_t limit_ns) const;

  void write_python_stacks();

 private:
  struct PythonThread {
    std::atomic<uintptr_t> state = 0;
    std::atomic<uintptr_t> pthread = 0;
  };

  uint8_t take_number();
  void wait_outside(uint8_t number);

  // A locked instruction right after a launch waits for the driver's writes to reach the GPU, so
  // only the threads that share a place use one.
  void count_calls(uint8_t number, int32_t change) {
    std::atomic<int32_t>& open_calls = ring_.control().threads[number].open_calls;
    if (number == ring::kSharedThread) [[unlikely]]
      return void(open_calls += change);
    open_calls.store(open_calls.load(std::memory_order_relaxed) + change,
                     std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  const RingWriter ring_;
  std::atomic<uint32_t> is_held_ = 0;
  std::atomic<int64_t> held_until_ns_ = 0;
  OriginBook unused_book_;
  std::optional<PythonStacks> python_;
  std::array<PythonThread, ring::kThreads> python_threads_;
};

}  // namespace stepscope::collector
