#include "cupti/gpu_tracer.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "contract/job.h"
#include "guest.h"

namespace stepscope::collector {
namespace {

std::atomic<GpuTracer*> the_tracer = nullptr;

// Times on another client's clock are mapped onto ours only this well.
constexpr int64_t kClockSlackNs = 100 * kMicrosecond;

// The best of a few tries, in case one is interrupted.
ClockMap read_both_clocks(CUpti_TimestampCallbackFunc other_clock) {
  ClockMap reading;
  int64_t narrowest_ns = std::numeric_limits<int64_t>::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const int64_t before_ns = job::now_ns();
    const uint64_t ticks = other_clock();
    const int64_t width_ns = job::now_ns() - before_ns;
    if (width_ns >= narrowest_ns) continue;
    narrowest_ns = width_ns;
    reading = {ticks, before_ns + width_ns / 2};
  }
  return reading;
}

}  // namespace

// Copies and memsets are never left out: untraced graph nodes leak device memory before CUDA 13.3.
GpuTracer::GpuTracer(const Cupti& cupti, SpoolWriter& writer, bool whole_graphs)
    : cupti_(cupti),
      writer_(writer),
      kinds_{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
             CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
             CUPTI_ACTIVITY_KIND_OVERHEAD} {
  if (whole_graphs) kinds_.push_back(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  the_tracer = this;
}

void GpuTracer::require(CUptiResult result, const char* what) const {
  if (result == CUPTI_SUCCESS) return;
  throw std::runtime_error(cupti_.api.library.path + " refused to " + what + " with " +
                           cupti_.api.describe(result));
}

void GpuTracer::claim() {
  quiet_from_ns_ = kNever;
  cupti_.api.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  cupti_.api.share_buffers_among_threads();
  require(cupti_.api.register_callbacks(lend_buffer, receive_buffer), "take our buffers");
}

bool GpuTracer::traces_graphs_whole() const {
  return std::ranges::count(kinds_, CUPTI_ACTIVITY_KIND_GRAPH_TRACE) > 0;
}

bool GpuTracer::begin_whole_graphs() {
  if (has_graphs_ || may_have_unseen_graphs_ || tracing_ != Tracing::kOn ||
      cupti_.api.enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) != CUPTI_SUCCESS)
    return false;
  kinds_.push_back(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  return true;
}

// The other client may have instantiated graphs, which CUPTI would now crash on if it traced them
// whole. It may have reset the correlation ids.
void GpuTracer::forget_other_client() {
  may_have_unseen_graphs_ = true;
  if (cupti_.can_return_to_graph_nodes()) std::erase(kinds_, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  forget_dropped_records();
  writer_.add(spool::NewCorrelationIds{});
}

void GpuTracer::forget_dropped_records() {
  size_t dropped = 0;
  cupti_.api.dropped_records(nullptr, 0, &dropped);
}

void GpuTracer::start_afresh() {
  tracing_ = Tracing::kOff;
  was_detached_ = true;
  quiet_from_ns_ = kNever;
  follow_clock(nullptr);
}

// Calls go on first and off last, so that all recorded work has its call.
void GpuTracer::switch_to(Tracing wanted, bool within_init) {
  if (has_late_graphs()) {
    quiet_from_ns_ = kNever;
    switch_on_and_off();
  }
  const Tracing before = std::exchange(tracing_, wanted);
  if (wanted == before) return;
  const CuptiApi& api = cupti_.api;
  if (before == Tracing::kOff) {
    start_calls(cupti_.runtime_calls, CUPTI_ACTIVITY_KIND_RUNTIME, api.enable_runtime_call,
                within_init);
    start_calls(cupti_.driver_calls, CUPTI_ACTIVITY_KIND_DRIVER, api.enable_driver_call,
                within_init);
  }
  if (wanted == Tracing::kOn) start_work();
  // After a detach CUPTI 13.0 reports one dropped record, though all the work is there.
  if (std::exchange(was_detached_, false)) forget_dropped_records();
  if (before == Tracing::kOn) stop_work();
  if (wanted == Tracing::kOff) {
    stop_calls(cupti_.runtime_calls, CUPTI_ACTIVITY_KIND_RUNTIME, api.enable_runtime_call);
    stop_calls(cupti_.driver_calls, CUPTI_ACTIVITY_KIND_DRIVER, api.enable_driver_call);
  }
}

void GpuTracer::start_work() {
  quiet_from_ns_ = kNever;
  {
    const std::lock_guard guard(windows_lock_);
    windows_.open(job::now_ns() - kClockSlackNs);
  }
  for (const CUpti_ActivityKind kind : kinds_) require(cupti_.api.enable(kind), "trace");
  switch_context_records(cupti_.api.enable);
}

// MIG and vGPU refuse them, which costs nothing else.
void GpuTracer::switch_context_records(CUptiResult (*to)(CUpti_ActivityKind)) const {
  if (cupti_.api.library.api_version >= kFirstWithContextSwitches)
    to(static_cast<CUpti_ActivityKind>(kContextSwitchKind));
}

void GpuTracer::stop_work() {
  for (const CUpti_ActivityKind kind : kinds_) cupti_.api.disable(kind);
  switch_context_records(cupti_.api.disable);
  if (has_graphs_) switch_on_and_off();
  quiet_from_ns_ = job::now_ns() + kSecond / 10;
  const std::lock_guard guard(windows_lock_);
  windows_.close(job::now_ns() + kClockSlackNs);
}

Windows GpuTracer::windows() {
  const std::lock_guard guard(windows_lock_);
  return windows_;
}

// Once CUDA is running, CUPTI 13.0 records nothing for calls that are enabled one by one. Then the
// whole kind goes on, and the calls that we do not want go off again.
void GpuTracer::start_calls(const CallTable& calls, CUpti_ActivityKind kind,
                            CuptiApi::SwitchCall switch_call, bool within_init) {
  const bool one_by_one = within_init && switch_call != nullptr;
  if (!one_by_one) require(cupti_.api.enable(kind), "trace calls");
  for (CUpti_CallbackId id = 1; switch_call != nullptr && id < calls.size(); ++id) {
    if (calls[id].traced == one_by_one) switch_call(id, one_by_one ? 1 : 0);
  }
}

// In a context that was made while tracing was on, CUPTI 13.0 goes on tracing the nodes of graphs
// after it is told to stop. It obeys once it has been switched on and off again. That leaves every
// later launch a microsecond dearer, so it is done only where there are graphs.
void GpuTracer::switch_on_and_off() {
  for (const CUpti_ActivityKind kind : kinds_) cupti_.api.enable(kind);
  for (const CUpti_ActivityKind kind : kinds_) cupti_.api.disable(kind);
}

void GpuTracer::stop_calls(const CallTable& calls, CUpti_ActivityKind kind,
                           CuptiApi::SwitchCall switch_call) {
  for (CUpti_CallbackId id = 1; switch_call != nullptr && id < calls.size(); ++id) {
    if (calls[id].traced) switch_call(id, 0);
  }
  cupti_.api.disable(kind);
}

void GpuTracer::flush() {
  if (has_buffers_out()) cupti_.api.flush_all(0);
}

// A forced flush loses the times of whatever is still running, so it comes last.
void GpuTracer::drain(int64_t limit_ns) {
  const auto all_delivered = [&] {
    flush();
    return !has_buffers_out();
  };
  if (!wait_until(all_delivered, limit_ns)) cupti_.api.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  count_dropped_records();
}

void GpuTracer::count_dropped_records() {
  size_t dropped = 0;
  if (cupti_.api.dropped_records(nullptr, 0, &dropped) != CUPTI_SUCCESS || dropped == 0) return;
  writer_.add_note("dropped-records", "CUPTI dropped records for want of buffer space.",
                   static_cast<int64_t>(dropped), /*records_lost=*/true);
}

void GpuTracer::follow_clock(CUpti_TimestampCallbackFunc clock) {
  const std::lock_guard guard(clock_lock_);
  if (clock == other_clock_) return;
  other_clock_ = clock;
  latest_reading_ = {};
  if (clock != nullptr) first_reading_ = read_both_clocks(clock);
}

ClockMap GpuTracer::clock_map() {
  const std::lock_guard guard(clock_lock_);
  if (other_clock_ != nullptr && job::now_ns() - latest_reading_.origin_ns > kSecond) {
    latest_reading_ = read_both_clocks(other_clock_);
    latest_reading_.ns_per_tick =
        static_cast<double>(latest_reading_.origin_ns - first_reading_.origin_ns) /
        static_cast<double>(
            std::max<uint64_t>(1, latest_reading_.origin_ticks - first_reading_.origin_ticks));
  }
  return latest_reading_;
}

void GpuTracer::lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  std::span<uint8_t> lent;
  guarded([&] { lent = the_tracer.load()->buffers_.lend(); });
  the_tracer.load()->has_seen_activity_ = true;
  *buffer = lent.data();
  *bytes = lent.size();
  *most_records = 0;
}

void GpuTracer::receive_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes,
                               size_t used_bytes) {
  GpuTracer& tracer = *the_tracer;
  if (!tracer.buffers_.has_lent(buffer)) {
    const CUpti_BuffersCallbackCompleteFunc other = tracer.other_recipient_;
    if (other != nullptr) other(context, stream, buffer, bytes, used_bytes);
    return;
  }
  guarded([&] {
    if (!tracer.keeps_records_) return;
    EncodedActivity encoded =
        encode_activity(tracer.cupti_, {buffer, used_bytes}, tracer.clock_map(), tracer.windows());
    if (encoded.last_graph_node_ns > 0) tracer.last_graph_node_ns_ = encoded.last_graph_node_ns;
    tracer.writer_.add_chunk(std::move(encoded.records));
    tracer.count_dropped_records();
  });
  guarded([&] { tracer.buffers_.take_back(buffer, used_bytes); });
}

}  // namespace stepscope::collector
