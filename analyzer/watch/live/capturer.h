#pragma once

#include <future>
#include <optional>

#include "watch/folder/process_status.h"
#include "watch/live/ring_reader.h"
#include "watch/live/step_finder.h"
#include "watch/live/step_judge.h"
#include "watch/live/watch_options.h"

namespace stepscope {

// Has one process take captures, one at a time and within the limits on rate and disk space, and
// turns each into a recording.
class Capturer {
 public:
  struct Paths {
    std::filesystem::path ring;    // The process's spool files are beside it.
    std::filesystem::path folder;  // For the recordings.
  };

  Capturer(ring::Control& control, Paths paths, const WatchOptions& options, WatchNotifier notify)
      : control_(control),
        paths_(std::move(paths)),
        options_(options),
        notify_(std::move(notify)) {}

  void note_state(ring::CaptureState state, int64_t steps_on_host, int64_t now_ns);
  void note_alarm(const Alarm& alarm);
  void note_loop_is_settled(bool is_settled) { is_loop_settled_ = is_settled; }
  void note_request(std::string id) { request_ = std::move(id); }

  // Returns whether the status has changed. Once the process has ended, it finishes what is there.
  bool tend(ProcessStatus& status, const StepJudge& judge, StepCounts counts, int64_t now_ns);

  int64_t captures_taken() const { return taken_; }

 private:
  struct Running {
    CaptureNote note;
    std::string request;
    int64_t steps = 0;
    int64_t asked_at_ns = 0;
    std::optional<std::pair<int64_t, int64_t>> traced_since;  // Step and time.
    bool is_stopped = false;
    std::future<void> conversion;
  };

  void begin_if_due(const ProcessStatus& status, const StepJudge& judge, int64_t steps_on_host,
                    int64_t now_ns);
  CaptureNote note_for(const char* reason, int64_t step) const;
  void begin(const char* reason, int64_t steps, const ProcessStatus& status, int64_t now_ns);
  static bool has_enough(const Running& capture, StepCounts counts, int64_t now_ns);
  std::filesystem::path segment_path(uint32_t segment) const;
  void conclude(Running capture, ProcessStatus& status, std::string failure);
  void keep_within_disk_limit(ProcessStatus& status) const;

  ring::Control& control_;
  Paths paths_;
  const WatchOptions& options_;
  WatchNotifier notify_;

  std::string request_;
  bool wants_healthy_ = false;
  bool is_loop_settled_ = false;
  // The judge raises each alarm once, so neither may displace the other.
  bool wants_slow_ = false;
  std::optional<Alarm> wanted_stalls_;
  int64_t healthy_tries_ = 0;
  int64_t next_healthy_ns_ = 0;
  int64_t next_trouble_ns_ = 0;
  std::optional<Running> running_;
  uint32_t segment_ = 0;
  int64_t taken_ = 0;
};

}  // namespace stepscope
