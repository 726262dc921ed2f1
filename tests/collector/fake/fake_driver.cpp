#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#undef cuEventElapsedTime  // The collector takes the first version, which every driver has.

#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <sched.h>

#include <atomic>
#include <concepts>
#include <cstdio>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "fake_driver.h"

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

namespace fake {
namespace {

constexpr size_t kQueueLength = 1024;

struct Gpu {
  std::mutex lock;
  std::deque<uint64_t> queued_ends_ns;
  uint64_t busy_until_ns = 0;
  std::vector<Work> graph;
  std::atomic<bool> capturing = false;
  std::atomic<uint64_t> last_node = 0;
  std::atomic<bool> initialized = false;
  std::atomic<bool> was_reset = false;
  std::atomic<int> lock_holders = 0;
  std::atomic<bool> faulted = false;
  std::atomic<uint32_t> last_correlation = setting("FAKE_FIRST_CORRELATION", 1) - 1;
  std::atomic<uintptr_t> last_stream = 6;
  std::atomic<const Listener*> listener = nullptr;
};

Gpu& gpu() {
  static auto* const only = new Gpu;
  return *only;
}

template <std::invocable<Call&> Body>
CUresult traced_call(CUpti_CallbackId id, const Body& body,
                     std::array<uint64_t, 3> arguments = {}) {
  Call call{id, ++gpu().last_correlation, now_ns(), arguments};
  if (call.correlation == 0) call.correlation = ++gpu().last_correlation;
  const Listener* listener = gpu().listener;
  if (listener != nullptr) listener->enter(call);
  const int holds_lock = id == CALL(cuStreamSynchronize) ? 0 : 1;
  gpu().lock_holders += holds_lock;
  body(call);
  gpu().lock_holders -= holds_lock;
  if (listener != nullptr) listener->leave(call);
  return static_cast<CUresult>(call.result);
}

uint64_t word_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

CUresult traced_call(CUpti_CallbackId id, std::array<uint64_t, 3> arguments = {}) {
  return traced_call(id, [](Call&) {}, arguments);
}

void wait_for_room(const Call& call) {
  uint64_t room_at_ns = 0;
  {
    const std::lock_guard guard(gpu().lock);
    if (gpu().queued_ends_ns.size() < kQueueLength) return;
    room_at_ns = gpu().queued_ends_ns.front();
    gpu().queued_ends_ns.pop_front();
  }
  const uint64_t start_ns = now_ns();
  if (start_ns >= room_at_ns) return;
  while (now_ns() < room_at_ns) sched_yield();
  if (const Listener* listener = gpu().listener) listener->spin(call, start_ns);
}

void make_node(Work& work) {
  const uint64_t original = std::exchange(work.node, ++gpu().last_node);
  if (const Listener* listener = gpu().listener) listener->node(work.node, original);
}

void submit(Work work, const Call& call, CUstream stream) {
  wait_for_room(call);
  if (gpu().capturing) make_node(work);
  {
    const std::lock_guard guard(gpu().lock);
    if (gpu().capturing) return gpu().graph.push_back(work);
    work.start_ns = std::max(gpu().busy_until_ns, now_ns());
    gpu().busy_until_ns = work.start_ns + work.duration_ns;
    gpu().queued_ends_ns.push_back(gpu().busy_until_ns);
  }
  work.correlation = call.correlation;
  work.stream = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(stream));
  if (const Listener* listener = gpu().listener) listener->work(work);
}

CUresult submit_call(CUpti_CallbackId id, const Work& work, CUstream stream) {
  return traced_call(id, [&](Call& call) { submit(work, call, stream); });
}

void wait_for_gpu(Call& call) {
  std::unique_lock guard(gpu().lock);
  const std::chrono::nanoseconds until(gpu().busy_until_ns);
  guard.unlock();
  std::this_thread::sleep_until(std::chrono::system_clock::time_point(until));
  if (gpu().faulted) call.result = CUDA_ERROR_ILLEGAL_ADDRESS;
}

// When the GPU reaches it.
std::atomic<uint64_t>& time_of(CUevent event) {
  return *reinterpret_cast<std::atomic<uint64_t>*>(event);
}

bool is_ours(CUevent event) {
  return word_of(event) > 4096;  // Some tests pass mere numbers.
}

uint64_t idle_from_ns() {
  const std::lock_guard guard(gpu().lock);
  return std::max(gpu().busy_until_ns, now_ns());
}

// With a real one, a tool's query or event may spoil a capture.
CUresult answer_for(uint64_t done_ns) {
  if (gpu().capturing) std::abort();
  return done_ns <= now_ns() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void set_capturing(bool on) {
  const std::lock_guard guard(gpu().lock);
  gpu().capturing = on;
  if (on) gpu().graph.clear();
}

}  // namespace

void listen(const Listener* listener) {
  gpu().listener = listener;
}

bool has_a_thread_holding_its_lock() {
  return gpu().lock_holders > 0;
}

bool is_busy() {
  return idle_from_ns() > now_ns();
}

bool has_graph() {
  const std::lock_guard guard(gpu().lock);
  return !gpu().graph.empty();
}

bool is_initialized() {
  return gpu().initialized;
}

}  // namespace fake

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
using fake::Call;
using fake::submit;
using fake::submit_call;
using fake::traced_call;

CUresult cuInit(unsigned) {
  if (const uint32_t failure = fake::setting("FAKE_INIT_ERROR", 0)) {
    return static_cast<CUresult>(failure);
  }
  static std::once_flag once;
  std::call_once(once, [] {
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* tool = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
    if (tool != nullptr) reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
    fake::gpu().initialized = true;
  });
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = static_cast<int>(fake::setting("FAKE_DRIVER_VERSION", 13000));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return fake::is_initialized() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int bytes, CUdevice) {
  std::snprintf(name, bytes, "Fake GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* bus, int bytes, CUdevice) {
  std::snprintf(bus, bytes, "0000:01:00.0");
  return CUDA_SUCCESS;
}

// Each attribute is its own number, so that a mix-up shows.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  *value = attribute;
  return CUDA_SUCCESS;
}

// A real context takes a while. So that tests start quickly, ours does only after a reset.
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) {
  return traced_call(CALL(cuDevicePrimaryCtxRetain), [](Call&) {
    if (fake::gpu().was_reset) std::this_thread::sleep_for(std::chrono::milliseconds(60));
  });
}

static thread_local CUcontext other_context = nullptr;

CUresult cuCtxSetCurrent(CUcontext context) {
  other_context = context;
  return traced_call(CALL(cuCtxSetCurrent));
}

CUresult cuDevicePrimaryCtxReset(CUdevice) {
  fake::gpu().was_reset = true;
  return traced_call(CALL(cuDevicePrimaryCtxReset_v2), fake::wait_for_gpu);
}

CUresult cuModuleLoadData(CUmodule*, const void*) {
  return traced_call(CALL(cuModuleLoadData));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  *function = reinterpret_cast<CUfunction>(const_cast<char*>(name));
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = reinterpret_cast<CUstream>(++fake::gpu().last_stream);
  return CUDA_SUCCESS;
}

static CUresult launch_kernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                              unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, CUstream stream, void** arguments, void**) {
  const std::array shape = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
  fake::Work work{.name = reinterpret_cast<const char*>(function),
                  .shared_bytes = static_cast<int32_t>(shared_bytes)};
  std::copy(shape.begin(), shape.end(), work.grid_and_block.begin());
  if (std::strstr(work.name, "hold")) work.duration_ns = *static_cast<uint64_t*>(arguments[0]);
  if (std::strstr(work.name, "fault")) fake::gpu().faulted = true;
  return submit_call(CALL(cuLaunchKernel), work, stream);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return launch_kernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                       stream, arguments, extra);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = other_context != nullptr ? other_context : reinterpret_cast<CUcontext>(&fake::gpu());
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream, CUcontext* context) {
  return cuCtxGetCurrent(context);
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  *name = reinterpret_cast<const char*>(function);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  *status = fake::gpu().capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream) {
  return fake::answer_for(fake::idle_from_ns());
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = reinterpret_cast<CUevent>(new std::atomic<uint64_t>);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete &fake::time_of(event);
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  return fake::answer_for(fake::time_of(event));
}

extern "C" [[gnu::visibility("default")]] CUresult cuEventElapsedTime(float* ms, CUevent from,
                                                                      CUevent to) {
  *ms = static_cast<float>(static_cast<int64_t>(fake::time_of(to) - fake::time_of(from))) / 1e6F;
  return CUDA_SUCCESS;
}

// Like the real one, it hands out addresses that no look-up by name has given.
CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  if (std::strcmp(name, "cuLaunchKernel") != 0) return CUDA_ERROR_NOT_FOUND;
  *function = reinterpret_cast<void*>(&launch_kernel);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (fake::is_ours(event)) {
    fake::answer_for(0);
    fake::time_of(event) = fake::idle_from_ns();
  }
  return traced_call(CALL(cuEventRecord), {fake::word_of(event), fake::word_of(stream)});
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return traced_call(CALL(cuStreamWaitEvent), {fake::word_of(stream), fake::word_of(event)});
}

CUresult cuStreamSynchronize(CUstream stream) {
  return traced_call(CALL(cuStreamSynchronize), fake::wait_for_gpu, {fake::word_of(stream)});
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return traced_call(CALL(cuMemAlloc_v2), [&](Call& call) { *address = call.correlation; },
                     {fake::word_of(address), bytes});
}

CUresult cuMemAllocHost(void**, size_t) {
  return traced_call(CALL(cuMemAllocHost_v2));
}

CUresult cuMemFree(CUdeviceptr address) {
  return traced_call(CALL(cuMemFree_v2), {address});
}

CUresult cuMemFreeHost(void*) {
  return traced_call(CALL(cuMemFreeHost));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr, const void*, size_t bytes, CUstream stream) {
  const fake::Work copy{.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = bytes, .is_upload = true};
  return submit_call(CALL(cuMemcpyHtoDAsync_v2), copy, stream);
}

CUresult cuMemcpyDtoHAsync(void*, CUdeviceptr, size_t bytes, CUstream stream) {
  const fake::Work copy{.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = bytes};
  return submit_call(CALL(cuMemcpyDtoHAsync_v2), copy, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t bytes, CUstream stream) {
  const fake::Work fill{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes};
  return submit_call(CALL(cuMemsetD8Async), fill, stream);
}

CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  return traced_call(CALL(cuStreamBeginCapture_v2), [](Call&) { fake::set_capturing(true); });
}

CUresult cuStreamEndCapture(CUstream, CUgraph*) {
  return traced_call(CALL(cuStreamEndCapture), [](Call&) { fake::set_capturing(false); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph, unsigned long long flags) {
  if (executable != nullptr) *executable = reinterpret_cast<CUgraphExec>(&fake::gpu().graph);
  return traced_call(CALL(cuGraphInstantiateWithFlags),
                     [](Call&) {
                       for (fake::Work& node : fake::gpu().graph) fake::make_node(node);
                     },
                     {0, 0, flags});
}

CUresult cuGraphExecDestroy(CUgraphExec) {
  const std::lock_guard guard(fake::gpu().lock);
  fake::gpu().graph.clear();
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec, CUstream stream) {
  return traced_call(CALL(cuGraphLaunch), [&](Call& call) {
    const fake::Listener* listener = fake::gpu().listener;
    std::vector<fake::Work> nodes = fake::gpu().graph;
    if (listener != nullptr && listener->wants_whole_graphs()) {
      nodes = {{.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE}};
    }
    for (fake::Work& node : nodes) {
      node.graph = 1;
      submit(node, call, stream);
    }
  });
}

// A profiler's clock, for tests in Python, whose own functions cannot be called at any time.
extern "C" [[gnu::visibility("default")]] uint64_t fake_three_ticks_a_nanosecond() {
  return 3 * fake::now_ns();
}

extern "C" [[gnu::visibility("default")]] CUresult cuProfilerStart() {
  return traced_call(CALL(cuProfilerStart));
}

extern "C" [[gnu::visibility("default")]] CUresult cuProfilerStop() {
  return traced_call(CALL(cuProfilerStop));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
