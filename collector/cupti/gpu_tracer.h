#pragma once

#include <atomic>
#include <mutex>

#include "cupti/activity_encoder.h"
#include "cupti/buffer_pool.h"
#include "cupti/cupti_api.h"
#include "spool/spool_writer.h"

namespace stepscope::collector {

enum class Tracing {
  kOff,
  // Switching the records of calls while a thread is inside one can freeze that thread's
  // correlation id for good. So through a pause they stay on, and we throw them away.
  kPaused,
  kOn,
};

// Switches CUPTI's activity records on and off, and passes its buffers to the spool. A process has
// at most one. Its methods are for one thread at a time; CUPTI's buffer callbacks never wait for
// that thread.
class GpuTracer {
 public:
  GpuTracer(const Cupti& cupti, SpoolWriter& writer, bool whole_graphs);

  // Makes us CUPTI's client, at first and again after another one. Both throw std::runtime_error.
  void claim();
  void switch_to(Tracing wanted, bool within_init = false);
  Tracing tracing() const { return tracing_; }

  void expect_graphs() { has_graphs_ = true; }
  bool traces_graphs_whole() const;
  bool begin_whole_graphs();  // False if it is too late for that.
  // Whether the program made its first graph after we stopped, and CUPTI traces its nodes. The next
  // `switch_to` ends that, whatever it is given.
  bool has_late_graphs() const { return last_graph_node_ns_ > quiet_from_ns_; }
  void forget_other_client();
  void forget_dropped_records();  // What CUPTI dropped before our turn is not our loss.
  // CUPTI has been finalized, and has forgotten all that we told it.
  void start_afresh();

  // Delivers the buffers whose records are complete.
  void flush();

  // Waits for the work in flight, and past the limit takes its records unfinished.
  void drain(int64_t limit_ns);
  void keep_records(bool keep) { keeps_records_ = keep; }

  bool has_buffers_out() { return buffers_.lent_count() > 0; }
  bool has_seen_activity() const { return has_seen_activity_; }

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
  void start_work();
  void stop_work();
  void switch_context_records(CUptiResult (*to)(CUpti_ActivityKind)) const;
  void switch_on_and_off();
  Windows windows();
  void count_dropped_records();
  ClockMap clock_map();

  const Cupti& cupti_;
  SpoolWriter& writer_;
  std::vector<CUpti_ActivityKind> kinds_;
  BufferPool buffers_;
  Tracing tracing_ = Tracing::kOff;
  bool was_detached_ = false;
  bool may_have_unseen_graphs_ = false;
  std::atomic<bool> keeps_records_ = true;
  std::atomic<bool> has_seen_activity_ = false;
  std::atomic<bool> has_graphs_ = false;
  std::atomic<int64_t> last_graph_node_ns_ = 0;
  int64_t quiet_from_ns_ = kNever;  // From when no graph should be traced.
  std::atomic<CUpti_BuffersCallbackCompleteFunc> other_recipient_ = nullptr;

  std::mutex windows_lock_;
  Windows windows_;

  std::mutex clock_lock_;
  CUpti_TimestampCallbackFunc other_clock_ = nullptr;
  ClockMap first_reading_;
  ClockMap latest_reading_;
};

}  // namespace stepscope::collector
