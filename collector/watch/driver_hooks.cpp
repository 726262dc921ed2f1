#include "watch/driver_hooks.h"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "cupti/redirect.h"
#include "guest.h"
#include "watch/watch.h"

namespace stepscope::collector {
namespace {

constexpr auto kHookedCalls = std::to_array<HookedCall>({
    {"cuLaunchKernel", HookRole::kLaunch, 8},
    {"cuLaunchCooperativeKernel", HookRole::kLaunch, 8},
    {"cuLaunchKernelEx", HookRole::kLaunchWithConfig},
    {"cuGraphLaunch", HookRole::kLaunchGraph, 1},
    {"cuMemcpyHtoD", HookRole::kUpload},
    {"cuMemcpyHtoDAsync", HookRole::kUpload, 3},
    {"cuMemcpyDtoH", HookRole::kDownload},
    {"cuMemcpyDtoHAsync", HookRole::kDownload, 3},
    {"cuMemcpy", HookRole::kOtherCopy},
    {"cuMemcpyAsync", HookRole::kOtherCopy, 3},
    {"cuMemcpyDtoDAsync", HookRole::kOtherCopy, 3},
    {"cuStreamSynchronize", HookRole::kSyncStream, 0},
    {"cuEventSynchronize", HookRole::kSyncEvent},
    {"cuCtxSynchronize", HookRole::kSyncContext},
    {"cuStreamBeginCapture", HookRole::kBeginCapture, 0},
    {"cuStreamBeginCaptureToGraph", HookRole::kBeginCapture, 0},
    {"cuStreamEndCapture", HookRole::kEndCapture, 0},
    {"cuGraphExecDestroy", HookRole::kDestroyGraph},
    {"cuGraphInstantiate", HookRole::kMakeGraph},
    {"cuGraphInstantiateWithFlags", HookRole::kMakeGraph},
    {"cuGraphInstantiateWithParams", HookRole::kMakeGraph},
    {"cuStreamDestroy", HookRole::kDestroyStream, 0},
    {"cuCtxSetCurrent", HookRole::kChangeContext},
    {"cuCtxPushCurrent", HookRole::kChangeContext},
    {"cuCtxPopCurrent", HookRole::kChangeContext},
    {"cuCtxDestroy", HookRole::kEndContext},
    {"cuGreenCtxDestroy", HookRole::kEndContext},
    {"cuDevicePrimaryCtxReset", HookRole::kEndContext},
    {"cuDevicePrimaryCtxRelease", HookRole::kEndContext},
    {"cuModuleUnload", HookRole::kUnloadKernels},
    {"cuLibraryUnload", HookRole::kUnloadKernels},
    {"cuGetProcAddress", HookRole::kFindFunction},
    {"cuCtxCreate", HookRole::kMakeContext},
    {"cuDevicePrimaryCtxRetain"},
    {"cuEventCreate"},
    {"cuEventDestroy"},
    {"cuEventQuery"},
    {"cuEventRecord"},
    {"cuEventRecordWithFlags"},
    {"cuGraphExecUpdate"},
    {"cuLaunchHostFunc"},
    {"cuLibraryLoadData"},
    {"cuMemAlloc"},
    {"cuMemAllocAsync"},
    {"cuMemAllocHost"},
    {"cuMemCreate"},
    {"cuMemFree"},
    {"cuMemFreeAsync"},
    {"cuMemFreeHost"},
    {"cuMemHostAlloc"},
    {"cuMemMap"},
    {"cuMemUnmap"},
    {"cuMemcpy2DAsync"},
    {"cuMemcpyPeerAsync"},
    {"cuMemsetD8Async"},
    {"cuMemsetD32Async"},
    {"cuModuleLoadData"},
    {"cuModuleLoadDataEx"},
    {"cuStreamCreate"},
    {"cuStreamCreateWithPriority"},
    {"cuStreamQuery"},
    {"cuStreamWaitEvent"},
});
static_assert(kHookedCalls.size() <= std::tuple_size_v<decltype(ring::Control::call_names)>);

// CUDA 13.0 has about 120 variants of those.
constexpr size_t kMostHooks = 256;
std::array<Hook, kMostHooks> hooks;
std::atomic<size_t> hooks_made = 0;
std::array<std::atomic<void*>, kMostHooks> hooked_functions;  // Each is set after its hook.

void* stand_in_for(void* original, const HookedCall& call, bool has_stream_per_thread,
                   bool names_context);

// cuGetProcAddress(name, &function, version, flags, ...)
int find_function(const Hook& hook, const CallWords& words) {
  const int result = hook.call_driver(words);
  auto** const found = reinterpret_cast<void**>(words[1]);
  if (result != CUDA_SUCCESS || *found == nullptr) return result;
  const std::string_view name = reinterpret_cast<const char*>(words[0]);
  const auto* call = std::ranges::find(kHookedCalls, name, &HookedCall::name);
  if (call == kHookedCalls.end()) return result;
  *found =
      stand_in_for(*found, *call, (words[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0,
                   static_cast<int>(words[2]) >= 13000);
  return result;
}

[[gnu::noinline]] int pass_other_call(const Hook& hook, const CallWords& words) {
  if (hook.call.role == HookRole::kFindFunction) return find_function(hook, words);
  if (hook.call.role == HookRole::kChangeContext) calling_thread.doubt_context();
  Watch* const watch = Watch::current();
  return watch == nullptr || hook.call.role == HookRole::kChangeContext
             ? hook.call_driver(words)
             : watch->make_call(hook, words);
}

// A launch is one straight piece of code. All else is kept out of it by noinline.
[[gnu::noinline, gnu::flatten]] int pass_through_watch(const Hook& hook, const CallWords& words) {
  if (hook.call.role > HookRole::kLaunchWithConfig) return pass_other_call(hook, words);
  Watch* const watch = Watch::current();
  return watch != nullptr ? watch->launch_kernel(hook, words) : hook.call_driver(words);
}

template <size_t>
using CallWord = uint64_t;

template <typename Places>
struct WithWords;

template <size_t... kPlace>
struct WithWords<std::index_sequence<kPlace...>> {
  using Function = int (*)(CallWord<kPlace>...);

  template <size_t kHook>
  static int stand_in(CallWord<kPlace>... words) {
    return pass_through_watch(hooks[kHook], {words...});
  }

  template <size_t... kHook>
  static constexpr std::array<Function, kMostHooks> stand_ins(std::index_sequence<kHook...>) {
    return {stand_in<kHook>...};
  }
};

using AnyCall = WithWords<std::make_index_sequence<std::tuple_size_v<CallWords>>>;
constexpr auto kStandIns = AnyCall::stand_ins(std::make_index_sequence<kMostHooks>());

// Without a lock, which a fork could leave held. Two threads may make a hook each, at no harm.
void* stand_in_for(void* original, const HookedCall& call, bool has_stream_per_thread,
                   bool names_context) {
  for (size_t at = 0; at < kMostHooks; ++at) {
    void* const stand_in = reinterpret_cast<void*>(kStandIns[at]);
    if (original == stand_in || original == hooked_functions[at]) return stand_in;
  }
  const size_t at = hooks_made++;
  if (at >= kMostHooks) return original;
  hooks[at] = {original, call, static_cast<uint32_t>(&call - kHookedCalls.data()),
               has_stream_per_thread, names_context};
  hooked_functions[at] = original;
  return reinterpret_cast<void*>(kStandIns[at]);
}

void redirect_driver(void* driver) {
  std::deque<std::string> names;
  std::vector<Redirect> redirects;
  for (const HookedCall& call : kHookedCalls) {
    for (const std::string_view version : {"", "_v2", "_v3", "_v4"}) {
      for (const std::string_view streams : {"", "_ptsz", "_ptds"}) {
        std::string name = std::string(call.name).append(version).append(streams);
        void* const original = dlsym(driver, name.c_str());
        if (original == nullptr) continue;
        redirects.push_back({names.emplace_back(std::move(name)).c_str(), original,
                             stand_in_for(original, call, !streams.empty(), !version.empty())});
      }
    }
  }
  if (!redirect_exports(driver, redirects))
    warn("some of the driver's calls cannot be followed in this process");
}

}  // namespace

std::span<const HookedCall> hooked_calls() {
  return kHookedCalls;
}

int Hook::call_driver(const CallWords& words) const {
  return std::apply(reinterpret_cast<AnyCall::Function>(original), words);
}

void hook_driver() {
  static std::atomic<bool> has_begun = false;
  static std::atomic<bool> is_done = false;
  const UnseenCalls ours;
  if (is_done || ours.is_nested()) return;
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return;
  if (has_begun.exchange(true)) {
    // Not for ever: we may hold the loader's lock, which the other thread needs.
    wait_until([] { return is_done.load(); }, kSecond);
    return;
  }
  redirect_driver(driver);
  is_done = true;
}

}  // namespace stepscope::collector
