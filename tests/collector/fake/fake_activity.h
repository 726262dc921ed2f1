#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "fake_driver.h"

// Turns what the fake driver does into real CUPTI structs and callbacks: a buffer for each thread,
// and no delivery while its work is unfinished.
namespace fake {

struct Buffer {
  uint8_t* memory = nullptr;
  size_t bytes = 0;
  size_t used = 0;
  pid_t owner = 0;                                    // 0 once it is full.
  std::vector<std::pair<uint64_t, void*>> end_times;  // When each is known, and where it lies.
};

struct State {
  std::mutex lock;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = nullptr;
  CUpti_CallbackFunc subscriber = nullptr;
  void* subscriber_data = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::set<CUpti_CallbackId> traced_calls;
  std::set<CUpti_CallbackId> callback_calls;
  std::list<Buffer> buffers;
  bool system_thread_ids = false;
  bool reports_nodes = false;
  bool graph_nodes_stay_traced = false;
  bool graphs_stay_whole = false;
  std::atomic<int> calls_in_progress = 0;
  std::atomic<int> threads_writing_records = 0;
  uint32_t frozen_id = setting("FAKE_CUPTI_FROZEN_ID", 0);
  std::atomic<size_t> dropped = setting("FAKE_CUPTI_DROPS", 0);
  const uint32_t version = setting("FAKE_CUPTI_VERSION", 130001);
  bool has_buffers_per_thread = version >= 130000;
  const pid_t pid = getpid();
};

State& state();
const Listener& activity_listener();
size_t record_bytes(CUpti_ActivityKind kind);

enum class Delivery { kFull, kComplete, kForced };
void deliver(Delivery delivery);

}  // namespace fake
