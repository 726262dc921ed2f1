// CUPTI's functions, with the rules and faults that the collector must cope with, such as one
// client at a time.

#include <cupti_driver_cbid.h>

#include <csignal>
#include <map>

#include "fake_activity.h"

#define NAMED(name) {CUPTI_DRIVER_TRACE_CBID_##name, #name}

namespace fake {
namespace {

template <typename Change>
CUptiResult change_state(const Change& change) {
  if (const uint32_t failure = setting("FAKE_CUPTI_ERROR", 0))
    return static_cast<CUptiResult>(failure);
  listen(&activity_listener());
  const std::lock_guard guard(state().lock);
  change(state());
  return CUPTI_SUCCESS;
}

// The real one may then deadlock or crash.
void die_if_the_driver_is_locked() {
  if (has_a_thread_holding_its_lock()) std::raise(SIGSEGV);
}

template <typename Value>
void switch_member(std::set<Value>& members, Value value, bool on) {
  on ? void(members.insert(value)) : void(members.erase(value));
}

}  // namespace
}  // namespace fake

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): CUPTI has its own style.
using fake::change_state;
using fake::State;
#pragma GCC visibility push(default)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = fake::state().version;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char**) {
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  static const std::map<uint32_t, const char*> names = {NAMED(cuCtxSetCurrent),
                                                        NAMED(cuDevicePrimaryCtxRetain),
                                                        NAMED(cuDevicePrimaryCtxReset_v2),
                                                        NAMED(cuModuleLoadData),
                                                        NAMED(cuLaunchKernel),
                                                        NAMED(cuStreamSynchronize),
                                                        NAMED(cuEventRecord),
                                                        NAMED(cuStreamWaitEvent),
                                                        NAMED(cuMemAlloc_v2),
                                                        NAMED(cuMemAllocHost_v2),
                                                        NAMED(cuMemFree_v2),
                                                        NAMED(cuMemFreeHost),
                                                        NAMED(cuMemcpyHtoDAsync_v2),
                                                        NAMED(cuMemcpyDtoHAsync_v2),
                                                        NAMED(cuMemsetD8Async),
                                                        NAMED(cuStreamBeginCapture_v2),
                                                        NAMED(cuStreamEndCapture),
                                                        NAMED(cuGraphInstantiateWithFlags),
                                                        NAMED(cuGraphLaunch),
                                                        NAMED(cuProfilerStart),
                                                        NAMED(cuProfilerStop)};
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !names.contains(id)) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  *name = names.at(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* data) {
  bool was_taken = false;
  const CUptiResult result = change_state([&](State& state) {
    was_taken = state.subscriber != nullptr;
    if (was_taken) return;
    state.subscriber = callback;
    state.subscriber_data = data;
    *handle = reinterpret_cast<CUpti_SubscriberHandle>(&state);
  });
  return was_taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return change_state([](State& state) {
    state.subscriber = nullptr;
    state.callback_calls.clear();
    state.reports_nodes = false;
    if (state.version / 100 != 1303 && state.version / 100 != 1304) return;
    state.kinds.clear();  // As those two were seen to do.
    state.traced_calls.clear();
  });
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return change_state([&](State& state) { state.reports_nodes = on != 0; });
  return change_state([&](State& state) { fake::switch_member(state.callback_calls, id, on); });
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
  return change_state([&](State& state) {
    for (uint32_t id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
      fake::switch_member(state.callback_calls, id, on);
    }
  });
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, uint8_t, uint32_t* id) {
  *id = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(stream));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<uintptr_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return change_state([&](State& state) {
    state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return change_state([&](State& state) {
    state.request = request;
    state.complete = complete;
  });
}

// As CUPTI 13.5 was seen to answer in a process that has used the function above.
CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle, void*, void*) {
  return CUPTI_ERROR_NOT_COMPATIBLE;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return change_state([&](State& state) { state.clock = clock; });
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  return change_state(
      [&](State& state) { *timestamp = state.clock != nullptr ? state.clock() : fake::now_ns(); });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (gettid() != getpid()) fake::die_if_the_driver_is_locked();  // The rival takes its chances.
  return change_state([&](State& state) {
    state.kinds.insert(kind);
    state.graphs_stay_whole |= kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && state.version >= 130500;
    // As CUPTI 13.0 was seen to do, if the context is made while tracing is on.
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      state.graph_nodes_stay_traced = !fake::is_initialized();
    }
    for (uint32_t id = 0; kind == CUPTI_ACTIVITY_KIND_DRIVER && id < CUPTI_DRIVER_TRACE_CBID_SIZE;
         ++id) {
      state.traced_calls.insert(id);
    }
  });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  fake::die_if_the_driver_is_locked();
  return change_state([&](State& state) {
    state.kinds.erase(kind);
    if (kind != CUPTI_ACTIVITY_KIND_DRIVER) return;
    state.traced_calls.clear();
    if (state.calls_in_progress > 0) state.frozen_id = 1;  // CUPTI 13.0 does so now and then.
  });
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) {
  if (on && fake::is_initialized()) return CUPTI_SUCCESS;  // As CUPTI 13.0 was seen to do.
  return change_state([&](State& state) { fake::switch_member(state.traced_calls, id, on); });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t*, void* value) {
  return change_state([&](State& state) {
    if (static_cast<int>(attribute) != 9) return;  // CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER
    state.has_buffers_per_thread = *static_cast<uint8_t*>(value) != 0;
  });
}

// The real one can free a thread's own buffer while that thread is about to write to it.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const bool forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
  change_state([&](State& state) {
    if (!forced && state.has_buffers_per_thread && state.calls_in_progress > 0) std::raise(SIGSEGV);
  });
  deliver(forced ? fake::Delivery::kForced : fake::Delivery::kComplete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDeviceGraph(uint8_t) {
  return CUPTI_SUCCESS;
}

// As when a thread is preempted while CUPTI records a call of the runtime's, outside the driver.
void fakeRecordRuntimeCall(void (*while_preempted)(int), int argument) {
  bool is_traced = false;
  change_state([&](State& state) {
    is_traced = !state.traced_calls.empty();
    if (is_traced) ++state.threads_writing_records;
  });
  if (!is_traced) return;
  while_preempted(argument);
  --fake::state().threads_writing_records;
}

// The real one waits for the GPU, perhaps for ever, and was seen to leave graphs that later fault.
CUptiResult cuptiFinalize() {
  fake::die_if_the_driver_is_locked();
  if (fake::is_busy() || fake::has_graph() || fake::state().calls_in_progress > 0 ||
      fake::state().threads_writing_records > 0)
    std::raise(SIGSEGV);
  const CUptiResult result = change_state([](State& state) {
    state.subscriber = nullptr;
    state.request = nullptr;
    state.clock = nullptr;
    state.kinds.clear();
    state.traced_calls.clear();
    state.callback_calls.clear();
    state.system_thread_ids = false;
    state.has_buffers_per_thread = state.version >= 130000;
  });
  fake::listen(nullptr);
  return result;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = fake::state().dropped.exchange(0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = buffer;
  if (*record != nullptr)
    next = reinterpret_cast<uint8_t*>(*record) + fake::record_bytes((*record)->kind);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
