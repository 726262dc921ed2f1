#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "contract/job.h"
#include "cupti/call_details.h"
#include "cupti/cupti_share.h"
#include "gpu_monitor.h"
#include "schedule.h"
#include "spool/spool_writer.h"
#include "stall_monitor.h"
#include "watch/capture_switch.h"

namespace stepscope::collector {

// The recording of one process. It is never destroyed, as other threads may use it up to the last
// instant of the process. Its own thread, the pacer, flushes CUPTI and opens and closes windows.
class Session {
 public:
  // Null before the process first uses CUDA or NVTX, in a forked child, and if recording failed.
  static Session* current() { return current_session.load(std::memory_order_acquire); }
  static Session* start_once(bool for_cuda, const char* spool_folder = nullptr);

  void attach_cuda(bool within_init);

  // A program that records blocks of its own gives each a spool folder. Both are in on_request.cpp.
  const char* begin_block(const char* spool_folder);
  void end_block();

  bool is_recording() const { return recording_.load(std::memory_order_relaxed); }
  bool is_watched() const { return options_.is_watched; }
  // In a watched job between captures, where nothing may cost time.
  static bool is_dormant() { return dormant.load(std::memory_order_relaxed); }
  SpoolWriter& writer() { return writer_; }
  Schedule& schedule() { return schedule_; }

  // Switches tracing if the schedule has changed its mind: at once, unless another thread stays in
  // the driver.
  void reconsider();

  // Stages of the process's end, in the order that they come.
  enum class Ending {
    kNone,
    kInterpreter,  // Python is done. After Ctrl-C it now kills itself, and runs no exit handler.
    kCuda,         // Exit handlers are running, and CUDA's will follow.
    kProcess,
  };

  // Returns when all that was recorded is in the spool, or after some seconds. The pacer does the
  // work, since the caller may be a signal handler that interrupted CUDA or us.
  void finish(Ending ending);

 private:
  Session(const job::Environment& environment, job::Options options, int64_t job_start_ns);

  static void describe_exit(int status, void*);
  static void forget_after_fork();
  static int yield_in_driver();
  static void on_call(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  static void on_autograd_node(uint64_t number);
  static void on_other_client(const OtherClientChange& change);

  void handle_call(CallRole role, bool entering);
  void expect_graph(const CallInfo& call, const CUpti_CallbackData& made);
  void start_watch();
  void monitor_gpus();
  void tend_captures();
  void describe_cuda();
  void give_up_on_cuda(std::string_view problem);
  const char* reason_to_pause(int64_t now_ns);
  Tracing tracing_wanted(bool is_paused, int64_t now_ns) const;
  void reconsider_locked();
  bool arrange_cuda(Tracing wanted);
  void mark_tracing(int64_t time_ns, const char* reason);
  void pace();
  void sample_host();
  void tick();
  void wind_down(Ending ending);
  void watch_clock();

  static std::atomic<Session*> current_session;
  static inline std::atomic<bool> dormant = false;

  const job::Options options_;
  const std::string folder_;
  const spool::Process process_;
  Schedule schedule_;
  SpoolWriter writer_;
  StallMonitor stalls_;
  GpuMonitor gpus_;
  std::atomic<bool> recording_ = true;
  std::atomic<bool> switch_is_put_off_ = false;
  std::atomic<const Cupti*> cupti_ = nullptr;

  // These are set before `cupti_`.
  std::optional<Origins> origins_;
  std::optional<CallDetails> details_;

  // Recursive because CUPTI may call another client, which calls us.
  std::recursive_mutex control_;
  std::optional<CuptiShare> share_;
  std::optional<CaptureSwitch> captures_;
  bool cuda_attached_ = false;
  bool cuda_usable_ = false;
  bool has_device_graphs_ = false;
  const char* pause_reason_ = nullptr;
  int64_t window_ = 0;
  int64_t wound_down_at_ns_ = 0;

  std::atomic<Ending> ending_requested_ = Ending::kNone;
  std::atomic<Ending> ending_reached_ = Ending::kNone;
  std::atomic<bool> devices_described_ = false;
  int64_t clock_offset_ns_ = 0;
};

}  // namespace stepscope::collector
