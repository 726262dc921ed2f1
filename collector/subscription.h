#pragma once

#include "call_gate.h"
#include "cupti_api.h"
#include "other_client.h"

namespace stepscope::collector {

// Which calls CUPTI tells us of. We hold its one subscription until another client wants it, and
// then listen through that client's. For one thread at a time.
class Subscription {
 public:
  // Calls with a role other than a sync's are always heard.
  struct Interests {
    bool syncs = false;
    bool gated_calls = false;

    bool operator==(const Interests&) const = default;
  };

  Subscription(const Cupti& cupti, CallGate& gate, CUpti_CallbackFunc on_call);

  // Takes or gives up the subscription, as the other client allows.
  void follow(OtherClient& other);

  void listen_for(Interests wanted);
  Interests interests() const { return interests_; }

  // For how long every call has passed the gate. Negative if they do not.
  int64_t gated_for_ns() const;
  // Within cuInit, no call can have begun unheard.
  void vouch_for_earlier_calls() { gated_since_ns_ = 0; }

 private:
  void start_afresh(CUpti_SubscriberHandle handle);

  const Cupti& cupti_;
  CallGate& gate_;
  CUpti_CallbackFunc on_call_;
  CUpti_SubscriberHandle handle_ = nullptr;
  bool is_ours_ = false;
  bool is_listening_ = false;
  bool may_have_missed_ends_ = false;
  Interests interests_;
  int64_t gated_since_ns_ = 0;
};

}  // namespace stepscope::collector
