#include "cupti_api.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

namespace stepscope::collector {
namespace {

// How the names of the traced calls begin, after "cuda" or "cu".
constexpr auto kTracedCallPrefixes = std::to_array<std::string_view>({
    "Launch",
    "GraphLaunch",
    "Memcpy",
    "Memset",
    "MemPrefetch",
    "Malloc",
    "MemAlloc",
    "MemCreate",
    "HostAlloc",
    "MemHostAlloc",
    "HostRegister",
    "MemHostRegister",
    "Free",
    "MemFree",
    "MemRelease",
    "ModuleLoad",
    "LibraryLoad",
    "StreamWaitEvent",
    "StreamBeginCapture",
    "StreamEndCapture",
});

constexpr auto kSyncCallPrefixes =
    std::to_array<std::string_view>({"DeviceSynchronize", "ThreadSynchronize", "CtxSynchronize",
                                     "StreamSynchronize", "EventSynchronize"});

constexpr auto kTeardownCallPrefixes =
    std::to_array<std::string_view>({"DeviceReset", "DevicePrimaryCtxReset", "CtxDestroy"});

CallInfo classify_call(const char* full_name) {
  std::string_view name = full_name;
  for (const std::string_view api : {"__cuda", "cuda", "cu"}) {
    if (!name.starts_with(api)) continue;
    name.remove_prefix(api.size());
    break;
  }
  const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (std::ranges::any_of(kSyncCallPrefixes, begins)) return {full_name, true, CallRole::kSync};
  if (std::ranges::any_of(kTeardownCallPrefixes, begins)) {
    return {full_name, false, CallRole::kTeardown};
  }
  if (begins("GraphInstantiate")) return {full_name, true, CallRole::kMakeGraph};
  if (begins("ProfilerStart")) return {full_name, false, CallRole::kProfilerStart};
  if (begins("ProfilerStop")) return {full_name, false, CallRole::kProfilerStop};
  return {full_name, std::ranges::any_of(kTracedCallPrefixes, begins)};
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
  require(api.enable, "cuptiActivityEnable");
  require(api.disable, "cuptiActivityDisable");
  require(api.flush_all, "cuptiActivityFlushAll");
  require(api.next_record, "cuptiActivityGetNextRecord");
  require(api.dropped_records, "cuptiActivityGetNumDroppedRecords");
  require(api.set_thread_id_type, "cuptiSetThreadIdType");
  require(api.callback_name, "cuptiGetCallbackName");
  require(api.result_string, "cuptiGetResultString");
  require(api.subscribe, "cuptiSubscribe");
  require(api.unsubscribe, "cuptiUnsubscribe");
  require(api.enable_callback, "cuptiEnableCallback");
  find(api.enable_runtime_call, "cuptiActivityEnableRuntimeApi");
  find(api.enable_driver_call, "cuptiActivityEnableDriverApi");
  return api;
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
  constexpr CUpti_CallbackId kMostIds = 2048;  // CUDA 13.0 has about 800.
  for (CUpti_CallbackId id = 1; id < kMostIds; ++id) {
    const char* name = nullptr;
    if (api.callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    calls_.resize(id + 1);
    calls_[id] = classify_call(name);
  }
}

}  // namespace stepscope::collector
