// Fills real CUPTI structs, and keeps the rules that the collector must cope with: a buffer for
// each thread, no delivery while its work is unfinished, and one client at a time.

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "fake_driver.h"

#define NAMED(name) {CUPTI_DRIVER_TRACE_CBID_##name, #name}

namespace fake {
namespace {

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
  uint32_t frozen_id = setting("FAKE_CUPTI_FROZEN_ID", 0);
  std::atomic<size_t> dropped = setting("FAKE_CUPTI_DROPS", 0);
  const uint32_t version = setting("FAKE_CUPTI_VERSION", 130001);
  const pid_t pid = getpid();
};

State& state() {
  static auto* const only = new State;
  return *only;
}

// Each release appends fields to some records.
size_t record_bytes(CUpti_ActivityKind kind) {
  const uint32_t version = state().version;
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(CUpti_ActivityKernel9) + (version >= 130000 ? 8 : 0);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(CUpti_ActivityMemcpy5) + (version >= 26 ? 8 : 0);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return sizeof(CUpti_ActivityGraphTrace) + 8;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return sizeof(CUpti_ActivityOverhead) + 16;
    default:
      return sizeof(CUpti_ActivityAPI);
  }
}

uint64_t on_client_clock(uint64_t ns) {
  if (state().clock == nullptr) return ns;
  constexpr uint64_t kTicksInNanosecond = 3;  // As the scenarios' rival profiler counts.
  static const uint64_t offset = state().clock() - kTicksInNanosecond * now_ns();
  return kTicksInNanosecond * ns + offset;
}

uint32_t thread_id() {
  return state().system_thread_ids ? gettid() : static_cast<uint32_t>(pthread_self());
}

template <typename Record>
Record& add_record(CUpti_ActivityKind kind, uint64_t start_ns, uint64_t end_ns) {
  std::list<Buffer>& buffers = state().buffers;
  thread_local const pid_t tid = gettid();
  auto buffer = std::ranges::find(buffers, tid, &Buffer::owner);
  if (buffer == buffers.end() || buffer->used + record_bytes(kind) > buffer->bytes) {
    if (buffer != buffers.end()) buffer->owner = 0;
    buffer = buffers.insert(buffers.end(), {.owner = tid});
    size_t most_records = 0;
    state().request(&buffer->memory, &buffer->bytes, &most_records);
    std::memset(buffer->memory, 0, buffer->bytes);
  }
  uint8_t* const place = buffer->memory + buffer->used;
  buffer->used += record_bytes(kind);
  buffer->end_times.emplace_back(end_ns, place + offsetof(Record, end));
  auto& record = *reinterpret_cast<Record*>(place);
  record.kind = kind;
  record.start = on_client_clock(start_ns);
  record.end = on_client_clock(end_ns);
  return record;
}

enum class Delivery { kFull, kComplete, kForced };

void deliver(Delivery delivery) {
  if (getpid() != state().pid) pause();  // The real one hangs in a forked child.
  std::list<Buffer> ready;
  std::unique_lock guard(state().lock);
  const auto is_unfinished = [now = now_ns()](const auto& end) { return end.first > now; };
  for (auto buffer = state().buffers.begin(); buffer != state().buffers.end();) {
    const auto& ends = buffer->end_times;
    const bool goes =
        delivery == Delivery::kForced || ((delivery == Delivery::kComplete || buffer->owner == 0) &&
                                          std::none_of(ends.rbegin(), ends.rend(), is_unfinished));
    goes ? ready.splice(ready.end(), state().buffers, buffer++) : void(++buffer);
  }
  const CUpti_BuffersCallbackCompleteFunc complete = state().complete;
  guard.unlock();
  for (Buffer& buffer : ready) {
    for (const auto& end : buffer.end_times) {
      if (is_unfinished(end)) std::memset(end.second, 0, sizeof(uint64_t));
    }
    complete(nullptr, 0, buffer.memory, buffer.bytes, buffer.used);
  }
}

void call_subscriber(const Call& call, CUpti_ApiCallbackSite site) {
  std::unique_lock guard(state().lock);
  const CUpti_CallbackFunc subscriber = state().subscriber;
  if (subscriber == nullptr || !state().callback_calls.contains(call.id)) return;
  void* const subscriber_data = state().subscriber_data;
  guard.unlock();
  const CUpti_CallbackData data{.callbackSite = site,
                                .functionParams = call.arguments.data(),
                                .functionReturnValue = const_cast<uint32_t*>(&call.result),
                                .context = reinterpret_cast<CUcontext>(&state()),
                                .correlationId = call.correlation};
  subscriber(subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, call.id, &data);
}

void on_node(uint64_t made, uint64_t original) {
  std::unique_lock guard(state().lock);
  const CUpti_CallbackFunc subscriber = state().subscriber;
  if (subscriber == nullptr || !state().reports_nodes) return;
  guard.unlock();
  CUpti_GraphData graph{.node = reinterpret_cast<CUgraphNode>(made),
                        .originalNode = reinterpret_cast<CUgraphNode>(original)};
  const CUpti_ResourceData data{.resourceDescriptor = &graph};
  subscriber(state().subscriber_data, CUPTI_CB_DOMAIN_RESOURCE,
             CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
  if (original != 0)
    subscriber(state().subscriber_data, CUPTI_CB_DOMAIN_RESOURCE,
               CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

uint32_t id_on_record(uint32_t correlation) {
  return state().frozen_id != 0 ? state().frozen_id : correlation;
}

void on_enter(const Call& call) {
  ++state().calls_in_progress;
  call_subscriber(call, CUPTI_API_ENTER);
}

void on_leave(const Call& call) {
  --state().calls_in_progress;
  call_subscriber(call, CUPTI_API_EXIT);
  {
    const std::lock_guard guard(state().lock);
    if (state().traced_calls.contains(call.id)) {
      auto& record =
          add_record<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_DRIVER, call.start_ns, now_ns());
      record.cbid = call.id;
      record.threadId = thread_id();
      record.correlationId = id_on_record(call.correlation);
      record.returnValue = call.result;
    }
  }
  if (call.correlation % 256 == 0) deliver(Delivery::kFull);
}

template <typename Record>
Record& add_work(const Work& work) {
  auto& record = add_record<Record>(work.kind, work.start_ns, work.start_ns + work.duration_ns);
  record.correlationId = id_on_record(work.correlation);
  record.streamId = work.stream;
  record.graphId = work.graph;
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = work.node;
  return record;
}

void on_work(const Work& work) {
  const std::lock_guard guard(state().lock);
  const bool stays_traced = state().graph_nodes_stay_traced && work.graph != 0;
  if (!state().kinds.contains(work.kind) && !stays_traced) return;
  if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    auto& kernel = add_work<CUpti_ActivityKernel9>(work);
    std::memcpy(reinterpret_cast<char*>(&kernel) + offsetof(CUpti_ActivityKernel9, gridX),
                &work.grid_and_block, sizeof work.grid_and_block);
    kernel.name = work.name;
    kernel.registersPerThread = 16;
    kernel.dynamicSharedMemory = work.shared_bytes;
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    auto& copy = add_work<CUpti_ActivityMemcpy5>(work);
    copy.bytes = work.bytes;
    copy.copyKind =
        work.is_upload ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    copy.srcKind =
        work.is_upload ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    copy.dstKind =
        work.is_upload ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add_work<CUpti_ActivityMemset4>(work).bytes = work.bytes;
  } else {
    add_work<CUpti_ActivityGraphTrace>(work);
  }
}

void on_spin(const Call& call, uint64_t start_ns) {
  const std::lock_guard guard(state().lock);
  if (!state().kinds.contains(CUPTI_ACTIVITY_KIND_OVERHEAD) || state().version < 22) return;
  auto& record =
      add_record<CUpti_ActivityOverhead>(CUPTI_ACTIVITY_KIND_OVERHEAD, start_ns, now_ns());
  record.overheadKind = static_cast<CUpti_ActivityOverheadKind>(6 << 16);
  record.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
  record.objectId.pt.threadId = thread_id();
  const std::array<uintptr_t, 2> correlation_and_data = {
      call.correlation, reinterpret_cast<uintptr_t>(std::calloc(1, 12))};
  std::memcpy(reinterpret_cast<char*>(&record + 1), &correlation_and_data,
              sizeof correlation_and_data);
}

bool wants_whole_graphs() {
  const std::lock_guard guard(state().lock);
  return state().graphs_stay_whole || state().kinds.contains(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
}

template <typename Change>
CUptiResult change_state(const Change& change) {
  static constexpr Listener kListener{on_enter, on_leave,           on_work,
                                      on_spin,  wants_whole_graphs, on_node};
  if (const uint32_t failure = setting("FAKE_CUPTI_ERROR", 0))
    return static_cast<CUptiResult>(failure);
  listen(&kListener);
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

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const bool forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
  deliver(forced ? fake::Delivery::kForced : fake::Delivery::kComplete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDeviceGraph(uint8_t) {
  return CUPTI_SUCCESS;
}

// The real one waits for the GPU, perhaps for ever, and was seen to leave graphs that later fault.
CUptiResult cuptiFinalize() {
  fake::die_if_the_driver_is_locked();
  if (fake::is_busy() || fake::has_graph() || fake::state().calls_in_progress > 0)
    std::raise(SIGSEGV);
  const CUptiResult result = change_state([](State& state) {
    state.subscriber = nullptr;
    state.request = nullptr;
    state.clock = nullptr;
    state.kinds.clear();
    state.traced_calls.clear();
    state.callback_calls.clear();
    state.system_thread_ids = false;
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
