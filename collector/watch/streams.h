#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "watch/calling_thread.h"
#include "watch/driver_api.h"
#include "watch/ring_writer.h"

namespace stepscope::collector {

// Follows how far the GPU has come in each stream, by CUDA events (marks) that it puts among the
// program's work now and then. For any thread. A launch never waits for another thread here.
class Streams {
 public:
  static constexpr int64_t kLaunchersPollPeriodNs = 50'000'000;

  struct alignas(64) Stream {
    void note_work(uint64_t position) { work_until.store(position + 1, std::memory_order_relaxed); }
    bool is_mark_due() const { return work_until >= mark_due_from; }

    std::atomic<CUstream> handle = nullptr;  // Null while the place is free.
    std::atomic<CUcontext> context = nullptr;
    std::atomic<uint32_t> tid = 0;  // Of a thread's own default stream.
    std::atomic<bool> waits_for_legacy = false;
    std::atomic<bool> owes_step_mark = false;  // Before its next work.
    // Positions in the ring, each one past the event.
    std::atomic<uint64_t> work_until = 0;
    std::atomic<uint64_t> mark_due_from = 0;
    std::atomic<uint64_t> done_until = 0;
    std::atomic<uint64_t> marked_until = 0;
    std::atomic<uint64_t> timed_until = 0;
    std::atomic<int64_t> marked_at_ns = 0;
  };

  Streams(const DriverApi& driver, const RingWriter& ring) : driver_(driver), ring_(ring) {}

  // Null if there are too many. The handle is not null.
  Stream* find(CUstream handle);
  Stream& latest_of(const CallingThread& thread) { return streams_[thread.latest_stream]; }
  uint8_t number_of(const Stream* stream) const {
    return stream != nullptr ? static_cast<uint8_t>(stream - streams_.data()) : ring::kNoStream;
  }
  bool is_being_captured(CUstream handle) const;
  bool has_capture() const { return captures_ > 0; }

  void note_done(Stream& stream, uint64_t until, ring::Kind kind, int64_t time_ns);
  void note_context_synced(CUcontext context, uint64_t until);

  // Beside a launch into the stream, where a mark orders nothing that the launch does not. The
  // first adds one if it is due or wanted, unless there have been many lately.
  void mark_before_work(Stream& stream, int64_t now_ns, bool is_wanted);
  void mark_now(Stream& stream, int64_t now_ns) { add_mark(plain_marks_, stream, now_ns); }
  void mark_step(int64_t now_ns);

  // Looks which marks the GPU has reached, and returns whether there were any.
  bool poll();
  // A poll from another thread makes a launch wait for the driver's lock, and then to be woken. So
  // a thread that launches polls for itself, and ours only once none has for a while.
  void poll_if_none_for(int64_t pause_ns, int64_t now_ns);
  // Whether all the work that we know of has finished.
  bool find_idle();
  std::set<CUcontext> contexts();

  // Before the calls that could make ours fail or crash.
  void begin_capture();
  void end_capture();
  void forget_stream(CUstream handle);
  void forget_contexts();
  void stop();

 private:
  static constexpr size_t kMarks = 1024;
  // Marks place a hang, and show that a long queue moves. A lone one takes a host-bound job some
  // microseconds. A host may launch far ahead, so they are also spaced by the job's usual pace.
  static constexpr int64_t kNsBetweenMarks = 20'000'000;
  static constexpr int64_t kUsualWorkBetweenMarksNs = 100'000'000;
  static constexpr uint64_t kFewestEventsBetweenMarks = 8;
  static constexpr uint64_t kMostEventsBetweenMarks = 512;

  enum class MarkState : uint8_t { kFree, kTaken, kPending };

  struct Mark {
    CUevent event = nullptr;
    CUcontext context = nullptr;
    uint64_t position = 0;
    int64_t unreached_at_ns = 0;  // When it was recorded, or later found so.
    uint8_t stream = 0;
  };

  struct Marks {
    bool may_add(int64_t now_ns);

    const bool are_timed;
    const int64_t period_ns;  // On average, at the least.
    const int64_t burst;
    std::atomic<int64_t> paid_until_ns = 0;
    std::atomic<size_t> next = 0;
    // Apart from the marks, so that a poll does not sweep the job's data out of the cache.
    std::array<std::atomic<MarkState>, kMarks> states{};
    std::array<Mark, kMarks> all{};
  };

  // A timed mark that was reached, from which the next is measured.
  struct Reference {
    CUevent event = nullptr;
    int64_t reached_ns = 0;
  };

  struct Pace {
    int64_t seen_at_ns = 0;
    uint64_t position = 0;
    uint64_t events = 0;  // Since the marks were last spaced, like the time.
    int64_t busy_ns = 0;
  };

  class Use;
  class Exclusion;

  Stream* add(CUstream handle, CUcontext context, uint32_t tid);
  void remove(Stream& stream);
  std::span<Stream> used() { return {streams_.data(), streams_used_.load()}; }
  bool would_mark_order_others(const Stream& stream);
  bool add_step_mark(Stream& stream, int64_t now_ns);
  void follow_pace(int64_t now_ns);
  bool add_mark(Marks& marks, Stream& stream, int64_t now_ns);
  bool poll(Marks& marks);
  int64_t time_reached_ns(Mark& mark);

  const DriverApi& driver_;
  const RingWriter& ring_;
  std::atomic<int> captures_ = 0;
  std::array<Stream, ring::kStreams> streams_;
  std::atomic<size_t> streams_used_ = 0;
  std::atomic<bool> has_unknown_streams_ = false;
  std::mutex adding_;

  std::atomic<int> users_ = 0;
  std::atomic<int> exclusions_ = 0;

  // Marks in quick succession cost a microsecond or two each, so each kind is rationed.
  Marks plain_marks_{false, 250'000, kMarks / 2};
  Marks step_marks_{true, 500'000, kMarks};
  std::atomic<int64_t> polled_at_ns_ = 0;
  std::atomic<uint64_t> events_between_marks_ = kFewestEventsBetweenMarks;
  std::mutex polling_;  // For the rest.
  Pace pace_;
  std::map<CUcontext, Reference> references_;
};

// Leave to call the driver with our streams and events, unless it is false.
class Streams::Use {
 public:
  explicit Use(Streams& streams) : streams_(streams) { ++streams_.users_; }
  ~Use() { --streams_.users_; }
  explicit operator bool() const { return streams_.exclusions_ == 0 && streams_.captures_ == 0; }

 private:
  Streams& streams_;
};

}  // namespace stepscope::collector
