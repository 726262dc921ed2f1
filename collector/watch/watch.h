#pragma once

#include <atomic>
#include <functional>

#include "watch/driver_hooks.h"
#include "watch/host_threads.h"
#include "watch/streams.h"

namespace stepscope::collector {

// The part of `stepscope watch` that is inside the job: it writes what the process asks of the
// driver into a ring, and leaves all judgement to the watcher. It is never destroyed.
class Watch {
 public:
  // Null unless this process is being watched and has started CUDA.
  static Watch* current() { return current_watch.load(std::memory_order_acquire); }
  static void forget_after_fork();
  // While it does not listen, calls pass as in a process that is not watched.
  static void set_listening(bool listens);

  // From within cuInit. Throws std::runtime_error.
  static Watch& start(const std::string& folder, const spool::Process& process,
                      SpoolWriter& writer);

  // As make_call, but quicker for most kernels.
  int launch_kernel(const Hook& hook, const CallWords& words);
  int make_call(const Hook& hook, const CallWords& words);
  void end_step();
  // The process is ending, and the driver may soon be gone.
  void stop();

  const RingWriter& ring() const { return ring_; }
  const HostThreads& threads() const { return threads_; }
  const DriverApi& driver() const { return driver_; }
  bool has_seen_graphs() const { return has_seen_graphs_; }
  bool has_graphs_now() const { return graphs_alive_ != 0; }
  bool is_capturing_graph() const { return streams_.has_capture(); }

  // Runs the action while no thread is in a hooked call and the GPU is idle. Returns false if that
  // moment has not come within the limit of the GPU's last progress.
  bool with_gpu_idle(int64_t limit_ns, const std::function<void()>& action);
  void prepare_for_cupti();  // At such a moment, before it attaches.
  // From a while before a switch, so that threads' own default streams can be judged.
  void expect_switch(bool is_expected) { expects_switch_ = is_expected; }

  // For a thread of ours, which must stay out of the driver during a switch like the job's own.
  void in_driver(const std::function<void()>& calls);
  // For each thread of ours that calls the driver, so that it cannot spoil a graph's capture.
  void relax_capture_mode() const;

 private:
  struct KernelSight {
    bool is_new = false;
    bool is_collective = false;
  };

  Watch(const std::string& folder, const spool::Process& process, SpoolWriter& writer);

  int submit(const Hook& hook, const CallWords& words, ring::Event event);
  int synchronize(const Hook& hook, const CallWords& words, ring::Event event);
  int manage(const Hook& hook, const CallWords& words);
  bool is_plain_known_kernel(uint64_t handle) const;
  KernelSight look_at_kernel(uint64_t handle);
  bool learn_kernel(uint64_t handle);  // Whether it is a collective.
  void follow_gpu();
  void answer_for_stacks();

  static std::atomic<Watch*> current_watch;

  SpoolWriter& writer_;
  const DriverApi driver_;
  // A launch reads from here to the first members of the threads.
  alignas(64) const RingWriter ring_;
  HostThreads threads_;
  Streams streams_{driver_, ring_};
  // A hash table of handles, each with its lowest bit set for a collective.
  std::array<std::atomic<uint64_t>, 1 << 14> known_kernels_{};
  std::atomic<bool> has_work_ = false;
  std::atomic<bool> has_seen_graphs_ = false;
  std::atomic<bool> expects_switch_ = false;
  std::atomic<int64_t> graphs_alive_ = 0;
  std::atomic<int64_t> anchors_seen_ = 0;
};

}  // namespace stepscope::collector
