#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "watch/folder/step_file.h"

namespace stepscope {

struct Alarm {
  enum class Kind {
    kHealthy,  // The usual step time is known, so this is the moment to see what it is made of.
    kSlow,
    kStalls,
  };

  Kind kind = Kind::kHealthy;
  double usual_ns = 0;
  double now_ns = 0;  // Of a slow step, or of one that stalls.
  // The steps between two stalls.
  int64_t shortest_gap = 0;
  int64_t longest_gap = 0;
};

// Says when steps have stayed slow, or stall again and again, in constant memory. It judges blocks
// of steps against the job's own scatter, so a noisy job needs a larger change than a quiet one.
class StepJudge {
 public:
  std::optional<Alarm> add(const WatchedStep& step);

  double usual_ns() const { return level_ns_; }  // 0 until it is known.
  // Whether steps are still slower than before an alarm.
  bool is_slow() const { return level_before_alarm_ns_ > 0; }
  int64_t stalls() const { return stalls_; }  // That have ended.
  int64_t steps_since_stall() const { return steps_ - last_stall_step_; }

 private:
  struct Stall {
    int64_t step = 0;
    double excess_ns = 0;
  };

  std::optional<Alarm> judge_stall(const WatchedStep& step);
  std::optional<Alarm> judge_block(double block_ns);
  double close_block();
  void settle(double block_ns);
  double least_change() const;
  bool has_moved(double change);
  void move_level();
  void relearn();

  int64_t steps_ = 0;
  bool is_attached_ = false;
  bool has_called_healthy_ = false;
  std::vector<double> block_;
  int64_t block_total_ns_ = 0;
  int64_t blocks_ = 0;
  std::deque<double> window_;
  int64_t doubtful_blocks_ = 0;  // In a row.

  std::vector<double> level_blocks_;  // The first at this level, so that a creep shows too.
  double level_ns_ = 0;
  int64_t level_since_block_ = 0;
  double level_before_alarm_ns_ = 0;
  // A level that the job has reached and left by itself.
  double harmless_ns_ = 0;
  int64_t harmless_until_block_ = 0;
  // Recent scatter, in fractions of the level.
  std::deque<double> step_sigmas_;
  std::deque<double> block_deviations_;

  double usual_launches_ = 0;
  double step_sigma_ns_ = 0;
  bool is_stalling_ = false;
  int64_t stalls_ = 0;
  int64_t last_stall_step_ = 0;
  std::deque<Stall> recent_stalls_;
  double reported_stall_steps_ = 0;  // The length of the stalls of the last alarm.
};

}  // namespace stepscope
