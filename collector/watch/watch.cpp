#include "watch/watch.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "device_graphs.h"
#include "guest.h"
#include "watch/graph_pool.h"

namespace stepscope::collector {
namespace {

constexpr std::chrono::milliseconds kWatchPollPeriod(20);
// Threads go on after this, even if CUPTI has not come back: it may be waiting for one of them.
constexpr int64_t kLongestActionNs = 3 * kSecond;

CUstream stream_of(const Hook& hook, const CallWords& words) {
  CUstream stream = nullptr;
  if (hook.call.role == HookRole::kLaunchWithConfig) {
    if (words[0] != 0) stream = reinterpret_cast<const CUlaunchConfig*>(words[0])->hStream;
  } else if (hook.call.stream_place >= 0) {
    stream = reinterpret_cast<CUstream>(words[hook.call.stream_place]);
  }
  if (stream != nullptr) return stream;
  return hook.has_stream_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

uint64_t subject_of(HookRole role, const CallWords& words) {
  if (role == HookRole::kLaunchWithConfig) return words[1];
  return role == HookRole::kLaunch || role == HookRole::kLaunchGraph ? words[0] : 0;
}

ring::Kind kind_of_work(HookRole role) {
  using enum HookRole;
  return role == kUpload        ? ring::Kind::kUpload
         : role == kDownload    ? ring::Kind::kDownload
         : role == kOtherCopy   ? ring::Kind::kOtherCopy
         : role == kLaunchGraph ? ring::Kind::kGraph
                                : ring::Kind::kKernel;
}

void stop_current_watch() {
  if (Watch* watch = Watch::current()) watch->stop();
}

}  // namespace

std::atomic<Watch*> Watch::current_watch = nullptr;

Watch::Watch(const std::string& folder, const spool::Process& process, SpoolWriter& writer)
    : writer_(writer), ring_(folder, process), threads_(ring_, writer) {
  for (size_t call = 0; call < hooked_calls().size(); ++call)
    set_text(ring_.control().call_names[call], hooked_calls()[call].name);
  ring_.control().magic = ring::kMagic;
}

Watch& Watch::start(const std::string& folder, const spool::Process& process, SpoolWriter& writer) {
  hook_driver();
  auto* watch = new Watch(folder, process, writer);
  // Two, as the first may get stuck in the driver along with the job.
  start_thread("stepscope-gpu", [watch] { watch->follow_gpu(); });
  start_thread("stepscope-stack", [watch] { watch->answer_for_stacks(); });
  current_watch = watch;
  return *watch;
}

void Watch::forget_after_fork() {
  current_watch = nullptr;
  calling_thread = {};
}

void Watch::set_listening(bool listens) {
  static Watch* const watch = current();
  current_watch = listens ? watch : nullptr;
}

// The job has emptied the nearest caches since its last launch, so every instruction here runs
// slowly. Most launches are of a known kernel into the thread's latest stream, and need no mark.
int Watch::launch_kernel(const Hook& hook, const CallWords& words) {
  CallingThread* self = &calling_thread;
  asm("" : "+r"(self));  // Or the compiler looks it up again at each use.
  Streams::Stream& stream = streams_.latest_of(*self);
  const ring::Event event{self->clock.now_ns_if_set(), subject_of(hook.call.role, words),
                          ring::Kind::kKernel, self->number, self->latest_stream};
  if (event.time_ns == 0 || self->are_calls_unseen || stream.handle != stream_of(hook, words) ||
      stream.context != self->latest_context || stream.tid != 0 || stream.is_mark_due() ||
      streams_.has_capture() || event.subject == ring_.control().anchor ||
      !is_plain_known_kernel(event.subject)) [[unlikely]]
    return make_call(hook, words);
  self->are_calls_unseen = true;
  threads_.enter(event.thread, hook.call_number);
  const uint64_t position = ring_.add(event);
  const int result = hook.call_driver(words);
  stream.note_work(position);
  threads_.leave(event.thread);
  self->are_calls_unseen = false;
  return result;
}

[[gnu::noinline]] int Watch::make_call(const Hook& hook, const CallWords& words) {
  const UnseenCalls within;
  if (within.is_nested()) return hook.call_driver(words);
  const HookRole role = hook.call.role;
  const uint8_t number = threads_.own_number();
  threads_.enter(number, hook.call_number);
  int result = 0;
  if (role <= HookRole::kSyncContext) {
    const ring::Event event{.time_ns = calling_thread.clock.now_ns(), .thread = number};
    result =
        role <= HookRole::kOtherCopy ? submit(hook, words, event) : synchronize(hook, words, event);
  } else {
    result = role == HookRole::kOther ? hook.call_driver(words) : manage(hook, words);
  }
  threads_.leave(number);
  return result;
}

// A new kernel, a collective or a graph is the likeliest to hang, so it gets marks on both sides.
int Watch::submit(const Hook& hook, const CallWords& words, ring::Event event) {
  CUstream handle = stream_of(hook, words);
  if (streams_.is_being_captured(handle)) return hook.call_driver(words);
  // By now the driver has set its exit handlers, so ours runs before them.
  if (!has_work_ && !has_work_.exchange(true)) std::atexit(stop_current_watch);
  event.kind = kind_of_work(hook.call.role);
  event.subject = subject_of(hook.call.role, words);
  KernelSight sight;
  if (event.kind == ring::Kind::kKernel) sight = look_at_kernel(event.subject);
  if (sight.is_collective) event.kind = ring::Kind::kCollective;
  // One that we did not see being made counts for good.
  if (event.kind == ring::Kind::kGraph && graphs_alive_ <= 0) graphs_alive_ = INT32_MAX;
  const bool stands_out = sight.is_new || sight.is_collective || event.kind == ring::Kind::kGraph;

  const ring::Control& control = ring_.control();
  if (ring::anchor_key(event) == control.anchor &&
      anchors_seen_++ % std::max<int64_t>(control.anchors_a_step, 1) == 0)
    streams_.mark_step(event.time_ns);
  Streams::Stream* const stream = streams_.find(handle);
  if (stream != nullptr) streams_.mark_before_work(*stream, event.time_ns, stands_out);
  event.stream = streams_.number_of(stream);
  const uint64_t position = ring_.add(event);
  const int result = hook.call_driver(words);
  if (stream == nullptr) return result;
  stream->note_work(position);
  if (stands_out) stream->mark_due_from = 0;
  // Only a mark can show another thread that such a stream is idle.
  if (handle == CU_STREAM_PER_THREAD && (expects_switch_ || sight.is_new))
    streams_.mark_now(*stream, event.time_ns);
  return result;
}

int Watch::synchronize(const Hook& hook, const CallWords& words, ring::Event event) {
  const HookRole role = hook.call.role;
  Streams::Stream* const stream =
      role == HookRole::kSyncStream ? streams_.find(stream_of(hook, words)) : nullptr;
  // Another thread's launch may be in the ring and not yet in the stream, and is then left out.
  const uint64_t work_until = stream != nullptr ? stream->work_until.load() : 0;
  event.kind = ring::Kind::kSync;
  event.stream = streams_.number_of(stream);
  const uint64_t position = ring_.add(event);
  const int result = hook.call_driver(words);
  if (result != CUDA_SUCCESS) return result;
  if (stream != nullptr)
    streams_.note_done(*stream, work_until, ring::Kind::kStreamSynced, monotonic_ns());
  if (role == HookRole::kSyncContext) {
    streams_.note_context_synced(
        hook.names_context ? reinterpret_cast<CUcontext>(words[0]) : nullptr, position);
  }
  return result;
}

int Watch::manage(const Hook& hook, const CallWords& words) {
  using enum HookRole;
  const HookRole role = hook.call.role;
  const bool was_captured =
      role == kEndCapture && streams_.is_being_captured(stream_of(hook, words));
  if (role == kMakeGraph && makes_device_graph(hook.call.name, words[2]))
    note_missed_device_graphs(writer_);
  if (role == kBeginCapture) streams_.begin_capture();
  if (role == kDestroyStream) streams_.forget_stream(reinterpret_cast<CUstream>(words[0]));
  if (role == kMakeContext || role == kEndContext) calling_thread.doubt_context();
  if (role == kEndContext) streams_.forget_contexts();
  if (role == kEndContext || role == kUnloadKernels) {
    for (std::atomic<uint64_t>& known : known_kernels_) known.store(0, std::memory_order_relaxed);
  }
  const int result = hook.call_driver(words);
  if (result == CUDA_SUCCESS && (role == kMakeGraph || role == kDestroyGraph)) {
    graphs_alive_ += role == kMakeGraph ? 1 : -1;
    has_seen_graphs_ = true;
  }
  const bool has_ended = was_captured && !streams_.is_being_captured(stream_of(hook, words));
  if (has_ended || (role == kBeginCapture && result != CUDA_SUCCESS)) streams_.end_capture();
  return result;
}

bool Watch::is_plain_known_kernel(uint64_t handle) const {
  return known_kernels_[mix(0, handle) % known_kernels_.size()] == handle << 1;
}

Watch::KernelSight Watch::look_at_kernel(uint64_t handle) {
  constexpr size_t kMostProbes = 8;
  const uint64_t key = handle << 1;
  const size_t first = mix(0, handle);
  std::atomic<uint64_t>* place = nullptr;
  for (size_t probe = 0; probe < kMostProbes; ++probe) {
    place = &known_kernels_[(first + probe) % known_kernels_.size()];
    const uint64_t known = place->load(std::memory_order_relaxed);
    if ((known | 1) == (key | 1)) return {.is_collective = (known & 1) != 0};
    if (known == 0) break;
  }
  const bool is_collective = learn_kernel(handle);
  place->store(key | (is_collective ? 1 : 0), std::memory_order_relaxed);
  return {true, is_collective};
}

bool Watch::learn_kernel(uint64_t handle) {
  const char* text = nullptr;
  if (driver_.function_name(&text, handle) != CUDA_SUCCESS &&
      driver_.kernel_name(&text, handle) != CUDA_SUCCESS)
    text = nullptr;
  const std::string_view name = text != nullptr ? text : "";
  if (!name.empty()) ring_.add_name(handle, name);
  return name.find("nccl") != std::string_view::npos;
}

void Watch::end_step() {
  const UnseenCalls ours;
  const uint8_t number = threads_.own_number();
  threads_.enter(number);
  const int64_t now_ns = monotonic_ns();
  streams_.mark_step(now_ns);
  ring_.add({.time_ns = now_ns, .kind = ring::Kind::kStepEnd, .thread = number});
  threads_.leave(number);
}

void Watch::stop() {
  if (ring_.control().has_ended != 0) return;
  // The marks of the last steps, from a thread of ours: this one may be in a signal handler.
  const uint32_t inquiry = ++ring_.control().inquiry;
  if (has_work_)
    wait_until([&] { return ring_.control().streams_answered == inquiry; }, 100 * kMillisecond);
  streams_.stop();
  ring_.control().has_ended = 1;
}

void Watch::in_driver(const std::function<void()>& calls) {
  threads_.enter(ring::kSharedThread);
  guarded(calls);
  threads_.leave(ring::kSharedThread);
}

void Watch::prepare_for_cupti() {
  if (!has_seen_graphs_) return;
  for (CUcontext context : streams_.contexts()) make_room_for_graphs(driver_, context);
}

void Watch::relax_capture_mode() const {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver_.exchange_capture_mode(&mode);
}

void Watch::follow_gpu() {
  const UnseenCalls ours;
  ring::Control& control = ring_.control();
  while (!has_work_) std::this_thread::sleep_for(kWatchPollPeriod);
  relax_capture_mode();
  for (; control.has_ended == 0; std::this_thread::sleep_for(kWatchPollPeriod)) {
    ring_.prepare_next_pages();
    const uint32_t inquiry = control.inquiry;
    in_driver([&] {
      if (inquiry == control.streams_answered)
        return streams_.poll_if_none_for(2 * Streams::kLaunchersPollPeriodNs, monotonic_ns());
      streams_.poll();
      streams_.find_idle();
    });
    control.streams_answered = inquiry;
  }
}

void Watch::answer_for_stacks() {
  ring::Control& control = ring_.control();
  for (; control.has_ended == 0; std::this_thread::sleep_for(5 * kWatchPollPeriod)) {
    const uint32_t inquiry = control.inquiry;
    if (inquiry == control.stacks_answered) continue;
    guarded([&] { threads_.write_python_stacks(); });
    control.stacks_answered = inquiry;
  }
}

// Holding the threads costs nothing while the GPU has work. If it stops making progress, a kernel
// may be waiting for one of them.
bool Watch::with_gpu_idle(int64_t limit_ns, const std::function<void()>& action) {
  constexpr int64_t kLongestQueueNs = 30 * kSecond;
  const int64_t start_ns = monotonic_ns();
  bool is_quiet = false;
  for (int64_t deadline_ns = start_ns + limit_ns; !is_quiet && monotonic_ns() < deadline_ns;) {
    threads_.hold_until(deadline_ns + kLongestActionNs);
    if (streams_.has_capture() || ring_.control().has_ended != 0) break;
    if (!threads_.are_all_outside(/*but_for_syncs=*/true)) continue;
    if (streams_.poll())
      deadline_ns = std::min(monotonic_ns() + limit_ns, start_ns + kLongestQueueNs);
    is_quiet = threads_.are_all_outside(/*but_for_syncs=*/false) && streams_.find_idle();
  }
  if (is_quiet) guarded(action);
  threads_.release();
  return is_quiet;
}

}  // namespace stepscope::collector
