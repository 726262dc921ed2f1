#include "subscription.h"

#include <utility>

#include "callback_relay.h"
#include "guest.h"

namespace stepscope::collector {
namespace {

bool is_wanted(Subscription::Interests interests, CallInfo call) {
  if (call.role == CallRole::kSync) return interests.syncs;
  return call.role != CallRole::kNone || (call.is_gated && interests.gated_calls);
}

}  // namespace

Subscription::Subscription(const Cupti& cupti, CallGate& gate, CUpti_CallbackFunc on_call)
    : cupti_(cupti), gate_(gate), on_call_(on_call) {
  relay::set_our_callback(on_call);
}

void Subscription::follow(OtherClient& other) {
  if (other.subscribed) {
    if (std::exchange(is_ours_, false)) cupti_.api.unsubscribe(std::exchange(handle_, nullptr));
    if (handle_ != other.subscriber || std::exchange(other.disabled_callbacks, false)) {
      start_afresh(other.subscriber);
    }
  } else if (!is_ours_) {
    start_afresh(nullptr);
    if (other.wants_activity) return;
    const CUptiResult result = cupti_.api.subscribe(&handle_, on_call_, nullptr);
    is_ours_ = result == CUPTI_SUCCESS;
    if (!is_ours_) handle_ = nullptr;
    other.subscribed = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
}

void Subscription::start_afresh(CUpti_SubscriberHandle handle) {
  handle_ = handle;
  is_listening_ = false;
  may_have_missed_ends_ = true;
}

void Subscription::listen_for(Interests wanted) {
  const Interests before = std::exchange(interests_, wanted);
  if (handle_ == nullptr || (is_listening_ && wanted == before)) return;
  const bool gates_anew = wanted.gated_calls && !(is_listening_ && before.gated_calls);
  if ((gates_anew || !is_listening_) && std::exchange(may_have_missed_ends_, false))
    gate_.doubt_calls();
  for (const CallTable* calls : {&cupti_.runtime_calls, &cupti_.driver_calls}) {
    for (CUpti_CallbackId id = 0; id < calls->size(); ++id) {
      const bool on = is_wanted(wanted, (*calls)[id]);
      if (on == (is_listening_ && is_wanted(before, (*calls)[id]))) continue;
      if (!on && !is_ours_ && relay::is_their_choice(calls->domain(), id)) continue;
      cupti_.api.enable_callback(on ? 1 : 0, handle_, calls->domain(), id);
    }
  }
  if (gates_anew) gated_since_ns_ = monotonic_ns();
  if (before.gated_calls && !wanted.gated_calls) may_have_missed_ends_ = true;
  is_listening_ = true;
}

int64_t Subscription::gated_for_ns() const {
  const bool is_gated = handle_ != nullptr && is_listening_ && interests_.gated_calls;
  return is_gated ? monotonic_ns() - gated_since_ns_ : -1;
}

}  // namespace stepscope::collector
