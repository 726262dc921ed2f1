#include "gpu_tracer.h"

#include <limits>
#include <stdexcept>

#include "contract/job.h"
#include "guest.h"

namespace stepscope::collector {
namespace {

std::atomic<GpuTracer*> the_tracer = nullptr;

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
  cupti_.api.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  require(cupti_.api.register_callbacks(lend_buffer, receive_buffer), "take our buffers");
}

// Calls go on first and off last, so that all recorded work has its call.
void GpuTracer::start() {
  switch_calls(true);
  for (const CUpti_ActivityKind kind : kinds_) require(cupti_.api.enable(kind), "trace");
}

void GpuTracer::stop() {
  for (const CUpti_ActivityKind kind : kinds_) cupti_.api.disable(kind);
  switch_calls(false);
}

void GpuTracer::switch_calls(bool on) {
  const CuptiApi& api = cupti_.api;
  const auto switch_api = [&](const CallTable& calls, auto* switch_one, CUpti_ActivityKind kind) {
    if (switch_one == nullptr) {
      (on ? api.enable : api.disable)(kind);
      return;
    }
    for (CUpti_CallbackId id = 0; id < calls.size(); ++id) {
      if (calls[id].traced) switch_one(id, on ? 1 : 0);
    }
  };
  switch_api(cupti_.runtime_calls, api.enable_runtime_call, CUPTI_ACTIVITY_KIND_RUNTIME);
  switch_api(cupti_.driver_calls, api.enable_driver_call, CUPTI_ACTIVITY_KIND_DRIVER);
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
  const int64_t t0 = monotonic_ns();
  const bool ok = wait_until(all_delivered, limit_ns);
  if (!ok) cupti_.api.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (std::getenv("X_DEBUG")) warn("drain ", std::to_string(ok) + " us " + std::to_string((monotonic_ns() - t0) / 1000) + " out " + std::to_string(buffers_.lent_count()));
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
        static_cast<double>(std::max<uint64_t>(
            1, latest_reading_.origin_ticks - first_reading_.origin_ticks));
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
    tracer.writer_.add_chunk(
        encode_activity(tracer.cupti_, {buffer, used_bytes}, tracer.clock_map()));
    tracer.count_dropped_records();
  });
  guarded([&] { tracer.buffers_.take_back(buffer); });
}

}  // namespace stepscope::collector
