#pragma once

#include "watch/folder/gpu_file.h"
#include "watch/live/capturer.h"
#include "watch/live/hang_watch.h"
#include "watch/live/step_finder.h"

namespace stepscope {

// What the metrics file shows of a process, besides its status.
struct LiveFigures {
  std::optional<double> recent_step_ns;
  std::optional<double> usual_step_ns;
  int64_t all_steps_ns = 0;
  int64_t quiet_ns = 0;
  int64_t hangs = 0;
  int64_t captures = 0;
  bool is_slow = false;
};

// Follows one process from its ring, and keeps its folder up to date. It gets a folder only once it
// gives the GPU work, which a launcher never does.
class WatchedProcess {
 public:
  WatchedProcess(RingReader ring, const std::filesystem::path& ring_file,
                 const std::filesystem::path& job_folder, const WatchOptions& options,
                 WatchNotifier notify, const std::string& request);

  // `is_over` if the process is known to have gone. Throws Error if it cannot write.
  void poll(const std::string& request, bool is_over);

  const ProcessStatus& status() const { return status_; }
  bool has_work() const { return status_.launches > 0; }
  LiveFigures figures() const;

 private:
  void read_events(int64_t now_ns);
  void add_step(WatchedStep step);
  double usual_step_ns() const;
  void save();

  RingReader ring_;
  WatchNotifier notify_;
  ProcessStatus status_;
  std::filesystem::path folder_;
  int64_t unix_offset_ns_;
  StepFinder finder_{unix_offset_ns_};
  StepJudge judge_;
  HangWatch hangs_;
  Capturer capturer_;
  StepFileWriter step_file_;
  GpuFileWriter gpu_file_;

  std::vector<RingReader::Entry> entries_;
  std::deque<double> recent_steps_ns_;
  int64_t all_steps_ns_ = 0;
  int64_t saved_at_ns_ = 0;
  bool has_news_ = true;
};

}  // namespace stepscope
