#pragma once

#include "gpu_tracer.h"
#include "other_client.h"

namespace stepscope::collector {

// Our share of CUPTI: its activity records and its one subscription, each held only while no other
// client wants it. For one thread at a time.
class CuptiShare {
 public:
  // Throws std::runtime_error if CUPTI is missing or refuses us.
  CuptiShare(SpoolWriter& writer, bool whole_graphs, CUpti_CallbackFunc on_call);

  const Cupti& cupti() const { return cupti_; }
  GpuTracer& tracer() { return tracer_; }
  OtherClient& other_client() { return other_; }

  // Traces or not, as far as the other client allows. The first call comes from within cuInit.
  // Throws std::runtime_error.
  void arrange(Tracing wanted);

  // Delivers what is complete, and takes CUPTI back from a client that has finished.
  void tend();

  // Stops, and delivers everything.
  void finish(int64_t limit_ns);

 private:
  void hand_over();
  void arrange_subscription(bool watch_syncs);
  void enable_callbacks(bool for_syncs, bool on);

  Cupti cupti_;
  GpuTracer tracer_;
  OtherClient other_;
  CUpti_CallbackFunc on_call_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool watching_syncs_ = false;
  bool is_new_ = true;
  bool claimed_ = false;
};

}  // namespace stepscope::collector
