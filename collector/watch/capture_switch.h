#pragma once

#include <functional>
#include <string_view>

#include "cupti/cupti_share.h"
#include "watch/watch.h"

namespace stepscope::collector {

// Attaches CUPTI when the watcher asks for a capture, and detaches it afterwards. Each capture is a
// segment of the spool. CUPTI may wait for the GPU at every switch, and a kernel may be waiting for
// the host, so it switches while the GPU is idle. For the pacer only.
class CaptureSwitch {
 public:
  // Asks for tracing or for none, and returns whether it is on.
  using SetTracing = std::function<bool(bool)>;

  CaptureSwitch(Watch& watch, SpoolWriter& writer, int64_t job_start_ns, SetTracing set_tracing)
      : watch_(watch),
        writer_(writer),
        job_start_ns_(job_start_ns),
        set_tracing_(std::move(set_tracing)) {}

  // `share` is null if CUPTI cannot be used.
  void advance(CuptiShare* share, bool is_recording, bool is_full);
  void note_problem(std::string_view problem) { problem_ = problem; }

 private:
  void try_starting(CuptiShare& share);
  void try_stopping(CuptiShare& share, bool is_recording);
  void try_detaching_later(CuptiShare& share);
  void detach(CuptiShare& share);
  bool try_with_gpu_idle(const std::function<void()>& action);
  const char* obstacle_to_detaching(const CuptiShare& share) const;
  void come_to_rest(const CuptiShare& share, std::string_view why_not_captured = {});
  void answer(std::string_view why_not_captured);
  void enter(ring::CaptureState state);

  Watch& watch_;
  SpoolWriter& writer_;
  int64_t job_start_ns_;
  SetTracing set_tracing_;
  ring::CaptureState state_ = ring::CaptureState::kDetached;
  uint32_t capture_ = 0;
  std::string problem_;
  const char* obstacle_ = nullptr;  // When the capture stopped. A graph may have gone since.
  int failed_tries_ = 0;
  int64_t next_try_ns_ = 0;
};

}  // namespace stepscope::collector
