#pragma once

#include <cuda.h>

#include "watch/quick_clock.h"

namespace stepscope::collector {

// All that the hooks keep for a thread, in one line of the cache.
struct alignas(64) CallingThread {
  bool are_calls_unseen = false;
  bool has_number = false;
  uint8_t number = 0;
  // They save asking the driver for the thread's context at each launch.
  uint8_t latest_stream = 0;
  CUcontext latest_context = nullptr;
  QuickClock clock;

  void doubt_context() { latest_context = nullptr; }
};

inline thread_local CallingThread calling_thread;

}  // namespace stepscope::collector
