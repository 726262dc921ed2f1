#pragma once

#include <atomic>
#include <mutex>

#include "activity_encoder.h"
#include "buffer_pool.h"
#include "cupti_api.h"
#include "spool_writer.h"

namespace stepscope::collector {

// Switches CUPTI's activity records on and off, and passes its buffers to the spool. A process has
// at most one. Its methods are for one thread at a time; CUPTI's buffer callbacks never wait for
// that thread.
class GpuTracer {
 public:
  GpuTracer(const Cupti& cupti, SpoolWriter& writer, bool whole_graphs);

  // Makes us CUPTI's client, at first and again after another one. Both throw std::runtime_error.
  void claim();
  void start(bool within_init);

  // A pause is a stop that the process is going to outlive.
  void stop(bool is_pause);
  void forget_other_client();

  // Delivers the buffers whose records are complete.
  void flush();

  // After stop: waits for the work in flight, and past the limit takes its records unfinished.
  void drain(int64_t limit_ns);

  bool has_buffers_out() { return buffers_.lent_count() > 0; }
  bool has_seen_activity() const { return last_lent_ns_ > 0; }

  // Another client's clock stays in force when that client is done. Null for CUPTI's own.
  void follow_clock(CUpti_TimestampCallbackFunc clock);
  // Where to pass a buffer that is not ours.
  void set_other_recipient(CUpti_BuffersCallbackCompleteFunc other) { other_recipient_ = other; }

 private:
  static constexpr int64_t kNever = INT64_MAX;

  static void lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records);
  static void receive_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t bytes,
                             size_t used_bytes);

  void require(CUptiResult result, const char* what) const;
  void start_calls(const CallTable& calls, CUpti_ActivityKind kind,
                   CuptiApi::SwitchCall switch_call, bool within_init);
  void stop_calls(const CallTable& calls, CUpti_ActivityKind kind,
                  CuptiApi::SwitchCall switch_call);
  void switch_on_and_off();
  void count_dropped_records();
  ClockMap clock_map();

  const Cupti& cupti_;
  SpoolWriter& writer_;
  std::vector<CUpti_ActivityKind> kinds_;
  BufferPool buffers_;
  std::atomic<int64_t> last_lent_ns_ = 0;
  int64_t quiet_from_ns_ = kNever;  // From when no new record should come.
  std::atomic<CUpti_BuffersCallbackCompleteFunc> other_recipient_ = nullptr;

  std::mutex clock_lock_;
  CUpti_TimestampCallbackFunc other_clock_ = nullptr;
  ClockMap first_reading_;
  ClockMap latest_reading_;
};

}  // namespace stepscope::collector
