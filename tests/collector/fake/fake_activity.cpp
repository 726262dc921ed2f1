#include "fake_activity.h"

#include <algorithm>
#include <cstring>

namespace fake {
namespace {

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

}  // namespace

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

const Listener& activity_listener() {
  static constexpr Listener kListener{on_enter, on_leave,           on_work,
                                      on_spin,  wants_whole_graphs, on_node};
  return kListener;
}

}  // namespace fake
