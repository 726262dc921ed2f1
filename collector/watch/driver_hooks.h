#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "watch/calling_thread.h"

// Sends the driver's launches, copies and syncs through the Watch, however a library finds them: by
// linking, with dlsym, or with cuGetProcAddress. It costs some nanoseconds a call, and no CUPTI.
namespace stepscope::collector {

enum class HookRole : uint8_t {
  kLaunch,
  kLaunchWithConfig,
  kLaunchGraph,
  kUpload,
  kDownload,
  kOtherCopy,
  kSyncStream,
  kSyncEvent,
  kSyncContext,
  kBeginCapture,
  kEndCapture,
  kMakeGraph,
  kDestroyGraph,
  kDestroyStream,
  kMakeContext,
  kEndContext,
  kUnloadKernels,
  kOther,  // Only kept out of the driver while CUPTI attaches or detaches.
  // These two are never held up.
  kChangeContext,
  kFindFunction,
};

struct HookedCall {
  std::string_view name;  // Without "_v2" or "_ptsz".
  HookRole role = HookRole::kOther;
  int stream_place = -1;  // Among the arguments.
};

std::span<const HookedCall> hooked_calls();

// Those of every hooked call are integers or pointers, and none has more.
using CallWords = std::array<uint64_t, 11>;

// One of the driver's variants of a call, in one line of the cache.
struct alignas(64) Hook {
  int call_driver(const CallWords& words) const;

  void* original = nullptr;
  HookedCall call;
  uint32_t call_number = 0;            // Its place in hooked_calls().
  bool has_stream_per_thread = false;  // So the null stream is the thread's own.
  bool names_context = false;          // In its first argument.
};

// Does nothing until the process has loaded the driver, and nothing once it has succeeded.
void hook_driver();

// While one lives, this thread's calls are our own, or made within another, and pass unseen.
class UnseenCalls {
 public:
  UnseenCalls() : were_unseen_(std::exchange(calling_thread.are_calls_unseen, true)) {}
  ~UnseenCalls() { calling_thread.are_calls_unseen = were_unseen_; }
  UnseenCalls(const UnseenCalls&) = delete;
  UnseenCalls& operator=(const UnseenCalls&) = delete;

  bool is_nested() const { return were_unseen_; }

 private:
  bool were_unseen_;
};

}  // namespace stepscope::collector
