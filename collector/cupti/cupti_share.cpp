#include "cupti/cupti_share.h"

#include <stdexcept>
#include <utility>

#include "guest.h"

namespace stepscope::collector {
namespace {

decltype(CuptiApi::timestamp) read_timestamp = nullptr;

uint64_t clock_of_cupti() {
  uint64_t ticks = 0;
  read_timestamp(&ticks);
  return ticks;
}

// A profiler that ran before we came, as torch.profiler does, leaves its own clock in force.
CUpti_TimestampCallbackFunc clock_left_behind(const CuptiApi& api) {
  read_timestamp = api.timestamp;
  const auto ticks = static_cast<int64_t>(clock_of_cupti());
  return ticks != 0 && std::abs(ticks - job::now_ns()) > kSecond ? clock_of_cupti : nullptr;
}

}  // namespace

CuptiShare::CuptiShare(SpoolWriter& writer, const job::Options& options, CUpti_CallbackFunc on_call,
                       bool within_init)
    : tracer_(cupti_, writer, options.whole_graphs),
      subscription_(cupti_, gate_, on_call),
      has_windows_(options.may_pause() || !within_init) {
  other_.subscriptions_affect_activity = cupti_.unsubscribing_stops_tracing();
  if (!options.is_watched) attach(within_init);
  // CUPTI takes this only before CUDA has started.
  can_trace_device_graphs_ = !has_windows_ && !other_.came_before_us &&
                             cupti_.api.enable_device_graphs != nullptr &&
                             cupti_.api.enable_device_graphs(1) == CUPTI_SUCCESS;
}

// CUPTI gives such graphs only if it traces all graphs whole, and crashes on one that was made
// before it began to.
bool CuptiShare::trace_device_graphs() {
  if (!can_trace_device_graphs_) return false;
  if (tracer_.traces_graphs_whole()) return true;
  const CallGate::Closed closed(gate_);
  return closed.wait_until_empty(kSecond, /*longest_hold_ns=*/kSecond) &&
         tracer_.begin_whole_graphs();
}

void CuptiShare::attach(bool within_init) {
  subscription_.begin(other_, within_init);
  if (is_out_of_our_hearing()) other_.wants_activity = other_.came_before_us = true;
  is_attached_ = true;
  is_within_init_ = within_init;
  if (within_init) return;
  if (other_.clock == nullptr) other_.clock = clock_left_behind(cupti_.api);
  tracer_.follow_clock(other_.clock);
}

const char* CuptiShare::obstacle_to_detaching(bool has_graphs) const {
  if (other_.wants_activity || other_.subscribed) return "another profiler is using CUPTI";
  if (cupti_.api.finalize == nullptr) return "this CUPTI cannot detach";
  if (has_graphs && !cupti_.can_detach_from_graphs())
    return "before CUDA 12.6, CUPTI cannot detach safely from a program with graphs";
  return nullptr;
}

void CuptiShare::deliver_all() {
  if (claimed_) tracer_.drain(kSecond);
}

void CuptiShare::detach() {
  subscription_.end();
  if (claimed_) tracer_.drain(0);
  cupti_.api.finalize();
  tracer_.start_afresh();
  other_ = {.subscriptions_affect_activity = other_.subscriptions_affect_activity};
  claimed_ = is_attached_ = false;
}

bool CuptiShare::arrange(Tracing wanted) {
  if (!is_attached_) return wanted != Tracing::kOn;
  const bool within_init = std::exchange(is_within_init_, false);
  if (other_.wants_activity && claimed_) hand_over();
  subscription_.follow(other_);
  if (other_.wants_activity) {
    tracer_.follow_clock(other_.clock);
    return true;
  }
  if (within_init) switch_now(wanted, within_init);
  return (wanted == tracer_.tracing() && !tracer_.has_late_graphs()) || switch_behind_gate(wanted);
}

bool CuptiShare::switch_behind_gate(Tracing wanted) {
  if (is_out_of_our_hearing()) {
    if (has_windows_ || wanted != Tracing::kOn) return false;
    switch_now(wanted, false);  // Unlike switching off, this rarely meets another thread's locks.
    return true;
  }
  // Time for the calls that began unheard to end.
  if (subscription_.heard_for_ns() < 50 * kMillisecond) return false;
  const CallGate::Closed closed(gate_);
  if (!closed.wait_until_empty(100 * kMillisecond, /*longest_hold_ns=*/10 * kMillisecond)) {
    return false;
  }
  switch_now(wanted, false);
  return true;
}

void CuptiShare::switch_now(Tracing wanted, bool within_init) {
  try {
    if (!claimed_) {
      tracer_.set_other_recipient(other_.receive_buffer);
      tracer_.claim();
      if (!within_init) tracer_.forget_dropped_records();
      claimed_ = true;
    }
    tracer_.switch_to(wanted, within_init);
  } catch (const std::runtime_error&) {
    tracer_.switch_to(Tracing::kOff);
    throw;
  }
}

// This cannot be put off, so it goes ahead even if a thread stays in the driver.
void CuptiShare::hand_over() {
  if (tracer_.tracing() != Tracing::kOff) {
    const CallGate::Closed closed(gate_);
    closed.wait_until_empty(kSecond, /*longest_hold_ns=*/kSecond);
    tracer_.switch_to(Tracing::kOff);
  }
  tracer_.drain(2 * kSecond);
  claimed_ = false;
  cupti_.api.set_thread_id_type(other_.thread_id_type);
  if (other_.request_buffer != nullptr) {
    cupti_.api.register_callbacks(other_.request_buffer, other_.receive_buffer);
  }
}

void CuptiShare::tend() {
  if (claimed_) tracer_.flush();
  if (!other_.wants_activity || !other_.has_finished(monotonic_ns())) return;
  if (has_windows_ && is_out_of_our_hearing()) return;  // We could never close a window again.
  // Our records must not land in a buffer that it left behind.
  if (other_.receive_buffer != nullptr) cupti_.api.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  other_.wants_activity = false;
  tracer_.forget_other_client();
}

// Tracing stays on, as an exit cannot wait for a safe moment to switch it. The gate keeps other
// threads from adding work meanwhile.
void CuptiShare::finish(int64_t limit_ns) {
  if (!claimed_) return;
  const CallGate::Closed closed(gate_);
  closed.wait_until_empty(limit_ns / 10, /*longest_hold_ns=*/limit_ns);
  tracer_.drain(limit_ns);
  tracer_.keep_records(false);
}

}  // namespace stepscope::collector
