#include "watch/streams.h"

#include <algorithm>
#include <utility>

#include "guest.h"

namespace stepscope::collector {
namespace {

// Like a stream that the program destroys, it can be followed no further.
bool has_ended_with_thread(const Streams::Stream& stream) {
  return stream.handle == CU_STREAM_PER_THREAD &&
         syscall(SYS_tgkill, getpid(), stream.tid.load(), 0) != 0;
}

}  // namespace

// Not for ever: a user may be stuck behind a kernel that waits for this thread.
class Streams::Exclusion {
 public:
  explicit Exclusion(Streams& streams) : streams_(streams) {
    ++streams_.exclusions_;
    is_alone_ = wait_until([&] { return streams_.users_ == 0; }, kSecond);
  }
  ~Exclusion() { --streams_.exclusions_; }
  bool is_alone() const { return is_alone_; }

 private:
  Streams& streams_;
  bool is_alone_;
};

Streams::Stream* Streams::find(CUstream handle) {
  const uint32_t tid = handle == CU_STREAM_PER_THREAD ? current_thread_id() : 0;
  const bool is_default = handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  CUcontext context = nullptr;
  if (is_default) driver_.current_context(&context);
  for (Stream& stream : used()) {
    if (stream.handle != handle || (is_default && (stream.context != context || stream.tid != tid)))
      continue;
    calling_thread.latest_stream = number_of(&stream);
    calling_thread.latest_context = stream.context;
    return &stream;
  }
  if (!is_default) driver_.stream_context(handle, &context);
  return context != nullptr ? add(handle, context, tid) : nullptr;
}

Streams::Stream* Streams::add(CUstream handle, CUcontext context, uint32_t tid) {
  unsigned flags = 0;
  driver_.stream_flags(handle, &flags);
  const std::lock_guard guard(adding_);
  for (Stream& stream : used()) {
    if (stream.handle == handle && stream.context == context && stream.tid == tid) return &stream;
    if (has_ended_with_thread(stream)) remove(stream);
  }
  auto* const free =
      std::ranges::find_if(streams_, [](const Stream& stream) { return stream.handle == nullptr; });
  if (free == streams_.end()) {
    has_unknown_streams_ = true;
    return nullptr;
  }
  free->context = context;
  free->tid = tid;
  free->waits_for_legacy = handle != CU_STREAM_LEGACY && (flags & CU_STREAM_NON_BLOCKING) == 0;
  free->work_until = free->mark_due_from = 0;
  free->owes_step_mark = true;  // The GPU reaches it at once, which sets its clock against ours.
  free->handle = handle;
  ring_.control().stream_handles[number_of(free)] = reinterpret_cast<uintptr_t>(handle);
  streams_used_ = std::max<size_t>(streams_used_, number_of(free) + 1);
  return free;
}

void Streams::remove(Stream& stream) {
  ring_.add(
      {.time_ns = monotonic_ns(), .kind = ring::Kind::kStreamGone, .stream = number_of(&stream)});
  stream.handle = nullptr;
}

bool Streams::is_being_captured(CUstream handle) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (has_capture() && handle != CU_STREAM_LEGACY) driver_.capture_status(handle, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Streams::note_done(Stream& stream, uint64_t until, ring::Kind kind, int64_t time_ns) {
  if (until > stream.done_until) stream.done_until = until;
  ring_.add({.time_ns = time_ns, .subject = until, .kind = kind, .stream = number_of(&stream)});
}

void Streams::note_context_synced(CUcontext context, uint64_t until) {
  if (context == nullptr) driver_.current_context(&context);
  for (Stream& stream : used()) {
    if (stream.handle != nullptr && stream.context == context &&
        stream.done_until < stream.work_until)
      note_done(stream, until, ring::Kind::kStreamSynced, monotonic_ns());
  }
}

bool Streams::find_idle() {
  const Use use(*this);
  if (!use) return false;
  bool are_idle = !has_unknown_streams_;
  for (Stream& stream : used()) {
    CUstream handle = stream.handle;
    const uint64_t work_until = stream.work_until;
    if (handle == nullptr || stream.done_until >= work_until) continue;
    if (const std::lock_guard guard(adding_); has_ended_with_thread(stream)) {
      remove(stream);
      continue;
    }
    const InContext within(driver_, stream.context);
    // No thread can ask after another's own stream.
    if (handle != CU_STREAM_PER_THREAD && driver_.query_stream(handle) == CUDA_SUCCESS) {
      note_done(stream, work_until, ring::Kind::kStreamFoundIdle, monotonic_ns());
    } else {
      are_idle = false;
    }
  }
  return are_idle;
}

std::set<CUcontext> Streams::contexts() {
  std::set<CUcontext> all;
  for (const Stream& stream : used()) {
    if (stream.handle != nullptr) all.insert(stream.context);
  }
  return all;
}

void Streams::begin_capture() {
  const Exclusion exclusion(*this);
  ++captures_;
}

void Streams::end_capture() {
  if (--captures_ < 0) ++captures_;
}

void Streams::forget_stream(CUstream handle) {
  const auto is_it = [&](const Stream& stream) { return stream.handle == handle; };
  if (handle == nullptr || std::ranges::none_of(used(), is_it)) return;
  const Exclusion exclusion(*this);
  for (Stream& stream : used()) {
    if (is_it(stream)) remove(stream);
  }
}

// Which context ends is not always known, and starting afresh costs little.
void Streams::forget_contexts() {
  const Exclusion exclusion(*this);
  for (Stream& stream : used()) {
    if (stream.handle != nullptr) remove(stream);
  }
  if (!exclusion.is_alone()) return stop();
  for (Marks* marks : {&plain_marks_, &step_marks_}) {
    for (Mark& mark : marks->all) {
      if (mark.event != nullptr) driver_.destroy_event(std::exchange(mark.event, nullptr));
    }
    for (std::atomic<MarkState>& state : marks->states) state = MarkState::kFree;
  }
  for (const auto& [context, reference] : references_) driver_.destroy_event(reference.event);
  references_.clear();
}

void Streams::stop() {
  const Exclusion exclusion(*this);
  ++exclusions_;
}

}  // namespace stepscope::collector
