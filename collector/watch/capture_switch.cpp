#include "watch/capture_switch.h"

#include <algorithm>
#include <utility>

#include "guest.h"
#include "schedule.h"

namespace stepscope::collector {

using ring::CaptureState;

// A try that fails has held the job up, so there are few, and each is longer than the last.
constexpr int kQuickTries = 6;
constexpr int64_t kFirstTryNs = 25 * kMillisecond;
constexpr int64_t kLongestRetryPauseNs = 600 * kSecond;

constexpr const char* kGpuNeverRests =
    "the GPU did not come to rest, as when a kernel waits for its host or never ends";

void CaptureSwitch::advance(CuptiShare* share, bool is_recording, bool is_full) {
  const UnseenCalls ours;
  const ring::Control& control = watch_.ring().control();
  if (control.capture_answered == capture_ && control.capture_wanted != capture_) {
    capture_ = control.capture_wanted;
    watch_.relax_capture_mode();
    enter(CaptureState::kAttaching);
  }
  if (share == nullptr) {
    set_tracing_(false);
    enter(CaptureState::kDetached);
    return answer(problem_);
  }
  switch (state_) {
    case CaptureState::kAttaching:
      return try_starting(*share);
    case CaptureState::kTracing:
      if (is_recording && !is_full && monotonic_ns() < control.capture_until_ns) return;
      // The capture ends here, so that it does not show how we hold the threads.
      writer_.add(spool::Tracing{job::now_ns()}, {kBetweenCaptures});
      return enter(CaptureState::kDetaching);
    case CaptureState::kDetaching:
      return try_stopping(*share, is_recording);
    case CaptureState::kStaysAttached:
      return try_detaching_later(*share);
    case CaptureState::kDetached:
      return;
  }
}

bool CaptureSwitch::try_with_gpu_idle(const std::function<void()>& action) {
  if (watch_.is_capturing_graph() || monotonic_ns() < next_try_ns_) return false;
  const int64_t limit_ns = kFirstTryNs << std::min(failed_tries_, kQuickTries - 1);
  if (watch_.with_gpu_idle(limit_ns, action)) return true;
  const int late_tries = std::min(++failed_tries_ - kQuickTries, 10);
  next_try_ns_ =
      monotonic_ns() +
      (late_tries < 0 ? kFirstTryNs : std::min(kLongestRetryPauseNs, 10 * kSecond << late_tries));
  return false;
}

void CaptureSwitch::try_starting(CuptiShare& share) {
  if (share.other_client().wants_activity)
    return come_to_rest(share, "another profiler was using CUPTI");
  if (failed_tries_ >= kQuickTries) return come_to_rest(share, kGpuNeverRests);
  if (monotonic_ns() >= watch_.ring().control().capture_until_ns)
    return come_to_rest(share, "a thread stayed in a CUDA call, or was capturing a graph");
  try_with_gpu_idle([&] {
    if (!share.is_attached()) {
      watch_.prepare_for_cupti();
      share.attach();
    }
    if (wait_until([&] { return set_tracing_(true); }, 200 * kMillisecond))
      return enter(CaptureState::kTracing);
    set_tracing_(false);
    ++failed_tries_;
  });
}

void CaptureSwitch::try_stopping(CuptiShare& share, bool is_recording) {
  const bool takes_its_chance = failed_tries_ >= kQuickTries || share.other_client().wants_activity;
  const auto stop = [&] {
    is_recording = set_tracing_(false);
    obstacle_ = obstacle_to_detaching(share);
    if (!is_recording && !takes_its_chance && obstacle_ == nullptr) detach(share);
  };
  if (takes_its_chance) {
    stop();
  } else if (!try_with_gpu_idle(stop)) {
    return;
  }
  if (is_recording) return;
  share.deliver_all();
  come_to_rest(share);
}

void CaptureSwitch::try_detaching_later(CuptiShare& share) {
  if (obstacle_to_detaching(share) != nullptr) return;
  try_with_gpu_idle([&] {
    if (obstacle_to_detaching(share) == nullptr) detach(share);
  });
  if (!share.is_attached()) enter(CaptureState::kDetached);
}

void CaptureSwitch::detach(CuptiShare& share) {
  share.stop_recording();
  if (watch_.threads().wait_until_all_move_on(kSecond)) return share.detach();
  obstacle_ = "a thread of the program was kept waiting for a processor";
  next_try_ns_ = monotonic_ns() + kLongestRetryPauseNs;
}

// With CUPTI 13.0, a graph that was traced before a detach faults when it is traced again.
const char* CaptureSwitch::obstacle_to_detaching(const CuptiShare& share) const {
  if (watch_.has_graphs_now())
    return "CUPTI cannot detach safely while the program has a CUDA graph";
  return share.obstacle_to_detaching(watch_.has_seen_graphs());
}

void CaptureSwitch::come_to_rest(const CuptiShare& share, std::string_view why_not_captured) {
  const char* const obstacle = obstacle_ != nullptr ? obstacle_ : obstacle_to_detaching(share);
  set_text(watch_.ring().control().why_attached, obstacle != nullptr ? obstacle : kGpuNeverRests);
  enter(share.is_attached() ? CaptureState::kStaysAttached : CaptureState::kDetached);
  answer(why_not_captured);
}

void CaptureSwitch::answer(std::string_view why_not_captured) {
  ring::Control& control = watch_.ring().control();
  if (control.capture_answered == capture_) return;
  if (why_not_captured.empty()) {
    writer_.finish_segment();
    writer_.add(spool::Tracing{job_start_ns_}, {kBetweenCaptures});
  }
  set_text(control.why_not_captured, why_not_captured);
  control.capture_answered = capture_;
}

void CaptureSwitch::enter(CaptureState state) {
  if (std::exchange(state_, state) == state) return;
  const bool is_switching = ring::is_switching(state);
  watch_.expect_switch(is_switching);
  if (is_switching) {
    obstacle_ = nullptr;
    failed_tries_ = 0;
    next_try_ns_ = 0;
  }
  watch_.ring().add({.time_ns = monotonic_ns(),
                     .subject = static_cast<uint64_t>(state),
                     .kind = ring::Kind::kCaptureState});
}

}  // namespace stepscope::collector
