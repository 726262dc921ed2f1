#include "cupti/cupti_api.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string_view>

namespace stepscope::collector {
namespace {

// How the names of the traced calls begin, after "cuda" or "cu".
constexpr auto kTracedCallPrefixes = std::to_array<std::string_view>({
    "Launch",           "GraphLaunch",
    "GraphInstantiate", "Memcpy",
    "Memset",           "MemPrefetch",
    "Malloc",           "MemAlloc",
    "MemCreate",        "HostAlloc",
    "MemHostAlloc",     "HostRegister",
    "MemHostRegister",  "Free",
    "MemFree",          "MemRelease",
    "ModuleLoad",       "LibraryLoad",
    "StreamWaitEvent",  "StreamBeginCapture",
    "StreamEndCapture", "MemMap",
    "MemUnmap",         "MemSetAccess",
    "HostUnregister",   "MemHostUnregister",
});

constexpr auto kSyncCallPrefixes =
    std::to_array<std::string_view>({"DeviceSynchronize", "ThreadSynchronize", "CtxSynchronize",
                                     "StreamSynchronize", "EventSynchronize"});

constexpr auto kEndContextPrefixes =
    std::to_array<std::string_view>({"DeviceReset", "DevicePrimaryCtxReset",
                                     "DevicePrimaryCtxRelease", "CtxDestroy", "GreenCtxDestroy"});

// Frameworks ask these several times for each launch, and they give CUPTI nothing to do.
constexpr auto kQueryPrefixes = std::to_array<std::string_view>(
    {"CtxGet", "DeviceGet", "DevicePrimaryCtxGet", "GetError", "GetProcAddress", "KernelGetName",
     "PointerGet", "StreamGet", "StreamIsCapturing"});

bool begins_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

CallRole role_of(std::string_view name) {
  if (begins_with_any(name, kSyncCallPrefixes)) return CallRole::kSync;
  if (begins_with_any(name, kEndContextPrefixes)) return CallRole::kEndContext;
  if (name.starts_with("GraphInstantiate")) return CallRole::kMakeGraph;
  if (name.starts_with("ProfilerStart")) return CallRole::kProfilerStart;
  if (name.starts_with("ProfilerStop")) return CallRole::kProfilerStop;
  return CallRole::kNone;
}

// Memory that is not the device's own, managed memory included, does not count.
CallDetail detail_of(std::string_view name) {
  using enum CallDetail;
  constexpr auto kDetails = std::to_array<std::pair<std::string_view, CallDetail>>({
      {"EventRecord", kRecordEvent},
      {"EventDestroy", kDestroyEvent},
      {"StreamWaitEvent", kMakeStreamWait},
      {"StreamSynchronize", kWaitForStream},
      {"EventSynchronize", kWaitForEvent},
      {"MemAlloc_v2", kAllocate},
      {"MemAllocAsync", kAllocate},
      {"MemAllocFromPoolAsync", kAllocate},
      {"MemCreate", kAllocate},
      {"MemFree_v2", kRelease},
      {"MemFreeAsync", kRelease},
      {"MemRelease", kRelease},
  });
  const auto* found = std::ranges::find_if(
      kDetails, [&](const auto& entry) { return name.starts_with(entry.first); });
  return found == kDetails.end() ? kNone : found->second;
}

// The runtime's calls make the driver's, so only those are gated. A sync may last for ever, and a
// switch does it no harm.
CallInfo classify_call(CUpti_CallbackDomain domain, const char* full_name) {
  std::string_view name = full_name;
  for (const std::string_view api : {"__cuda", "cuda", "cu"}) {
    if (!name.starts_with(api)) continue;
    name.remove_prefix(api.size());
    break;
  }
  const CallRole role = role_of(name);
  return {.name = full_name,
          .traced = role == CallRole::kSync || begins_with_any(name, kTracedCallPrefixes),
          .role = role,
          .is_gated = domain == CUPTI_CB_DOMAIN_DRIVER_API && role != CallRole::kSync &&
                      !begins_with_any(name, kQueryPrefixes),
          .is_launch = name.starts_with("Launch"),
          .detail = domain == CUPTI_CB_DOMAIN_DRIVER_API ? detail_of(name) : CallDetail::kNone};
}

}  // namespace

CuptiApi CuptiApi::load() {
  CuptiApi api{.library = open_cupti()};
  if (!api.library.problem.empty()) throw std::runtime_error(api.library.problem);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(api.library.handle, name));
    return function != nullptr;
  };
  const auto require = [&](auto& function, const char* name) {
    if (!find(function, name)) throw std::runtime_error(api.library.path + " lacks " + name);
  };
  require(api.register_callbacks, "cuptiActivityRegisterCallbacks");
  require(api.set_attribute, "cuptiActivitySetAttribute");
  require(api.enable, "cuptiActivityEnable");
  require(api.disable, "cuptiActivityDisable");
  require(api.flush_all, "cuptiActivityFlushAll");
  require(api.next_record, "cuptiActivityGetNextRecord");
  require(api.dropped_records, "cuptiActivityGetNumDroppedRecords");
  require(api.set_thread_id_type, "cuptiSetThreadIdType");
  require(api.callback_name, "cuptiGetCallbackName");
  require(api.result_string, "cuptiGetResultString");
  require(api.timestamp, "cuptiGetTimestamp");
  require(api.subscribe, "cuptiSubscribe");
  require(api.unsubscribe, "cuptiUnsubscribe");
  require(api.enable_callback, "cuptiEnableCallback");
  find(api.stream_id, "cuptiGetStreamIdEx");
  find(api.graph_node_id, "cuptiGetGraphNodeId");
  find(api.finalize, "cuptiFinalize");
  find(api.enable_runtime_call, "cuptiActivityEnableRuntimeApi");
  find(api.enable_driver_call, "cuptiActivityEnableDriverApi");
  find(api.enable_device_graphs, "cuptiActivityEnableDeviceGraph");
  return api;
}

// From CUDA 13.0 each thread has its own by default, and takes room in it without a lock. If the
// thread is preempted just then, our flush frees the buffer under it, and the program crashes.
void CuptiApi::share_buffers_among_threads() const {
  if (library.api_version < 130000) return;
  constexpr int kPerThreadActivityBuffer = 9;  // Early CUDA 12 has no name for it.
  uint8_t is_per_thread = 0;
  size_t bytes = sizeof is_per_thread;
  set_attribute(static_cast<CUpti_ActivityAttribute>(kPerThreadActivityBuffer), &bytes,
                &is_per_thread);
}

std::string CuptiApi::describe(CUptiResult result) const {
  const char* name = nullptr;
  result_string(result, &name);
  std::string text = name != nullptr ? name : "error " + std::to_string(result);
  if (result == CUPTI_ERROR_NOT_INITIALIZED)
    text += ", as it does when it is newer than the driver";
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    text += ", as it does under another profiler or a debugger";
  }
  return text;
}

CallTable::CallTable(const CuptiApi& api, CUpti_CallbackDomain domain) : domain_(domain) {
  for (CUpti_CallbackId id = 1; id < kMostCallIds; ++id) {
    const char* name = nullptr;
    if (api.callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    calls_.resize(id + 1);
    calls_[id] = classify_call(domain, name);
  }
}

}  // namespace stepscope::collector
