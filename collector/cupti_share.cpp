#include "cupti_share.h"

#include <utility>

#include "guest.h"

namespace stepscope::collector {

CuptiShare::CuptiShare(SpoolWriter& writer, bool whole_graphs, CUpti_CallbackFunc on_call)
    : tracer_(cupti_, writer, whole_graphs), on_call_(on_call) {
  arrange_subscription(false);
  other_.wants_activity = other_.came_before_us = other_.subscribed;
}

void CuptiShare::arrange(Tracing wanted) {
  const bool within_init = std::exchange(is_new_, false);
  if (other_.wants_activity) {
    if (claimed_) hand_over();
    tracer_.follow_clock(other_.clock);
  } else {
    if (!claimed_) {
      tracer_.set_other_recipient(other_.receive_buffer);
      tracer_.claim();
      claimed_ = true;
    }
    tracer_.switch_to(wanted, within_init);
  }
  arrange_subscription(tracer_.tracing() != Tracing::kOff);
}

void CuptiShare::hand_over() {
  finish(2 * kSecond);
  claimed_ = false;
  cupti_.api.set_thread_id_type(other_.thread_id_type);
  if (other_.request_buffer != nullptr) {
    cupti_.api.register_callbacks(other_.request_buffer, other_.receive_buffer);
  }
}

void CuptiShare::tend() {
  if (claimed_) tracer_.flush();
  if (!other_.wants_activity || !other_.has_finished(monotonic_ns())) return;
  // Our records must not land in a buffer that it left behind.
  if (other_.receive_buffer != nullptr) cupti_.api.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  other_.wants_activity = false;
  tracer_.forget_other_client();
}

void CuptiShare::finish(int64_t limit_ns) {
  if (!claimed_) return;
  tracer_.switch_to(Tracing::kOff);
  tracer_.drain(limit_ns);
}

void CuptiShare::arrange_subscription(bool watch_syncs) {
  const CuptiApi& api = cupti_.api;
  if (other_.subscribed) {
    if (subscriber_ != nullptr) api.unsubscribe(subscriber_);
    subscriber_ = nullptr;
    return;
  }
  if (subscriber_ == nullptr) {
    if (other_.wants_activity) return;
    const CUptiResult result = api.subscribe(&subscriber_, on_call_, nullptr);
    if (result != CUPTI_SUCCESS) {
      subscriber_ = nullptr;
      other_.subscribed = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
      return;
    }
    watching_syncs_ = false;
    enable_callbacks(/*for_syncs=*/false, true);
  }
  if (watch_syncs != watching_syncs_) enable_callbacks(/*for_syncs=*/true, watch_syncs);
  watching_syncs_ = watch_syncs;
}

void CuptiShare::enable_callbacks(bool for_syncs, bool on) {
  for (const CallTable* calls : {&cupti_.runtime_calls, &cupti_.driver_calls}) {
    for (CUpti_CallbackId id = 0; id < calls->size(); ++id) {
      const CallRole role = (*calls)[id].role;
      if (role == CallRole::kNone || (role == CallRole::kSync) != for_syncs) continue;
      cupti_.api.enable_callback(on ? 1 : 0, subscriber_, calls->domain(), id);
    }
  }
}

}  // namespace stepscope::collector
