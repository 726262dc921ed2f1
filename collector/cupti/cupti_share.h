#pragma once

#include "contract/job.h"
#include "cupti/call_gate.h"
#include "cupti/gpu_tracer.h"
#include "cupti/other_client.h"
#include "cupti/subscription.h"

namespace stepscope::collector {

// Our share of CUPTI's activity records, held only while no other client wants them. It switches
// them behind the gate wherever it can hear the program's calls. For one thread at a time.
class CuptiShare {
 public:
  // Throws std::runtime_error if CUPTI is missing or refuses us.
  CuptiShare(SpoolWriter& writer, const job::Options& options, CUpti_CallbackFunc on_call,
             bool within_init);

  const Cupti& cupti() const { return cupti_; }
  GpuTracer& tracer() { return tracer_; }
  OtherClient& other_client() { return other_; }
  CallGate& gate() { return gate_; }

  // Traces or not, as far as the other client allows. False if that has to be put off. The first
  // call follows the constructor at once. Throws std::runtime_error.
  bool arrange(Tracing wanted);

  // Before the program makes a graph that a kernel may launch. False if those launches will be
  // missed.
  bool trace_device_graphs();

  // Delivers what is complete, and takes CUPTI back from a client that has finished.
  void tend();

  // In a watched job CUPTI starts unattached, and costs nothing while it is so. No thread may be in
  // the driver for either change, and to detach the GPU must be idle, as CUPTI waits for it.
  bool is_attached() const { return is_attached_; }
  void attach() { attach(/*within_init=*/false); }
  // CUPTI also records the runtime's calls, outside the driver. So a thread may still be writing a
  // record after `stop_recording`, and `detach` would free the buffers under it.
  void stop_recording() { tracer_.switch_to(Tracing::kOff); }
  void detach();
  const char* obstacle_to_detaching(bool has_graphs) const;  // Null if there is none.
  void deliver_all();

  // Delivers everything, and keeps no later record.
  void finish(int64_t limit_ns);

 private:
  bool is_out_of_our_hearing() const { return other_.subscribed && other_.subscriber == nullptr; }
  void attach(bool within_init);
  bool switch_behind_gate(Tracing wanted);
  void switch_now(Tracing wanted, bool within_init);
  void hand_over();

  Cupti cupti_;
  GpuTracer tracer_;
  OtherClient other_;
  CallGate gate_;
  Subscription subscription_;
  bool has_windows_;
  bool can_trace_device_graphs_ = false;
  bool is_attached_ = false;
  bool is_within_init_ = false;
  bool claimed_ = false;
};

}  // namespace stepscope::collector
