#include "watch/live/step_judge.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "stats/usual_range.h"
#include "watch/live/stall_rule.h"

namespace stepscope {
namespace {

// A change fills the window within 80 steps, and gets a second look by 96.
constexpr size_t kStepsInBlock = 16;
constexpr size_t kBlocksInWindow = 4;
constexpr int64_t kShortestBlockNs = 20'000'000;  // Below this, the scheduler's hiccups fill one.
constexpr size_t kLeastBlocksForLevel = 2;
constexpr size_t kMostBlocksForLevel = 128;
constexpr size_t kBlocksForScatter = 512;
constexpr size_t kLeastValuesForScatter = 8;

// The steps of a healthy host-bound job were seen to drift by 6% for a while.
constexpr double kSmallestSlowdown = 0.07;
constexpr double kShareIfLasting = 0.7;
constexpr int64_t kBlocksOfLastingChange = 24;
constexpr double kShareOfEachBlock = 0.25;
constexpr double kSigmasForAlarm = 4.5;  // Once in some hundred thousand blocks, by chance.
constexpr int64_t kLongestWanderBlocks = 64;
constexpr int64_t kBlocksToRecallWander = 8192;
constexpr double kOverHarmless = 1.03;

constexpr size_t kStallsThatRecur = 3;
constexpr double kLeastStallShare = 0.01;  // Of the time.
constexpr double kStallGrowthForAlarm = 3;

void push_recent(std::deque<double>& values, double value, size_t most) {
  values.push_back(value);
  if (values.size() > most) values.pop_front();
}

// A steady creep spreads the values far more than it parts neighbours, and is no scatter.
double sigma_or_zero(const std::vector<double>& values) {
  constexpr double kMostOverNeighbours = 2;
  if (values.size() < kLeastValuesForScatter) return 0;
  std::vector<double> moves(values.size() - 1);
  for (size_t at = 0; at < moves.size(); ++at) moves[at] = values[at + 1] - values[at];
  return std::min(UsualRange(values).sigma, kMostOverNeighbours * UsualRange(moves).sigma);
}

}  // namespace

std::optional<Alarm> StepJudge::add(const WatchedStep& step) {
  steps_ += step.steps;
  if ((step.flags & WatchedStep::kBeginsLoop) != 0) {
    const int64_t steps = steps_;
    const int64_t stalls = stalls_;
    *this = {};
    steps_ = steps;
    stalls_ = stalls;
  }
  if (!step.is_steady()) return {};
  // What an attached CUPTI costs is not the job's doing.
  const bool is_attached = (step.flags & WatchedStep::kIsAttached) != 0;
  if (std::exchange(is_attached_, is_attached) != is_attached) relearn();

  const std::optional<Alarm> stalls = judge_stall(step);
  block_.insert(block_.end(), std::min<size_t>(step.steps, 4 * kStepsInBlock), step.cycle_ns());
  block_total_ns_ += step.total_ns;
  if (stalls || block_.size() < kStepsInBlock || block_total_ns_ < kShortestBlockNs) return stalls;
  return judge_block(close_block());
}

// Slow steps in a row are one stall, or else a new level. So a stall counts once it has ended.
std::optional<Alarm> StepJudge::judge_stall(const WatchedStep& step) {
  constexpr double kWeightOfOneStep = 0.05;
  const StallRule rule{level_ns_, step_sigma_ns_, usual_launches_};
  if (!rule.is_long(step)) {
    usual_launches_ +=
        (step.launches_a_step() - usual_launches_) * (level_ns_ == 0 ? 1 : kWeightOfOneStep);
  }
  const bool was_stalling = is_stalling_;
  is_stalling_ = rule.is_stalling_after(step, was_stalling);
  if (was_stalling && !is_stalling_) ++stalls_;
  if (!rule.is_stall(step)) return {};
  last_stall_step_ = steps_;
  if (was_stalling) return {};
  recent_stalls_.push_back({steps_, rule.lost_ns(step)});
  if (recent_stalls_.size() > kStallsThatRecur) recent_stalls_.pop_front();
  if (recent_stalls_.size() < kStallsThatRecur) return {};

  const auto [shortest_gap, longest_gap] =
      std::minmax({recent_stalls_[1].step - recent_stalls_[0].step,
                   recent_stalls_[2].step - recent_stalls_[1].step});
  const double least_ns = std::ranges::min(recent_stalls_, {}, &Stall::excess_ns).excess_ns;
  const double share = least_ns / (level_ns_ * static_cast<double>(longest_gap));
  // The same stalls are not captured twice. Chance bunches them, but does not lengthen them.
  if (share < kLeastStallShare ||
      least_ns / level_ns_ < kStallGrowthForAlarm * reported_stall_steps_)
    return {};
  reported_stall_steps_ = least_ns / level_ns_;
  return Alarm{Alarm::Kind::kStalls, level_ns_, level_ns_ + least_ns, shortest_gap, longest_gap};
}

// The mean without the slowest eighth, which leaves out stalls but not the optimizer's step among
// micro-batches.
double StepJudge::close_block() {
  const UsualRange range(block_);
  std::ranges::sort(block_);
  block_.resize(block_.size() - block_.size() / 8);
  const double block_ns = std::max(mean(block_), 1.0);
  push_recent(step_sigmas_, range.sigma / block_ns, kBlocksForScatter);
  block_.clear();
  block_total_ns_ = 0;
  ++blocks_;
  return block_ns;
}

void StepJudge::settle(double block_ns) {
  if (level_ns_ > 0) push_recent(block_deviations_, block_ns / level_ns_ - 1, kBlocksForScatter);
  if (level_blocks_.size() < kMostBlocksForLevel) level_blocks_.push_back(block_ns);
  if (level_blocks_.size() < kLeastBlocksForLevel) return;
  level_ns_ = median(level_blocks_);
  const double sigma = median(std::vector(step_sigmas_.begin(), step_sigmas_.end()));
  step_sigma_ns_ = sigma * level_ns_;
}

// Step times drift, so the scatter of a window is the largest that steps, blocks and whole windows
// suggest.
double StepJudge::least_change() const {
  const std::vector deviations(block_deviations_.begin(), block_deviations_.end());
  std::vector<double> windows;
  for (size_t at = 0; at + kBlocksInWindow <= deviations.size(); at += kBlocksInWindow)
    windows.push_back(mean(std::span(deviations).subspan(at, kBlocksInWindow)));
  const double sigma =
      std::max({median(std::vector(step_sigmas_.begin(), step_sigmas_.end())) /
                    std::sqrt(kStepsInBlock * kBlocksInWindow),
                sigma_or_zero(deviations) / std::sqrt(kBlocksInWindow), sigma_or_zero(windows)});
  const double doubt_of_level = 1 + static_cast<double>(kBlocksInWindow) / level_blocks_.size();
  return std::max(kSmallestSlowdown, kSigmasForAlarm * sigma * std::sqrt(doubt_of_level));
}

// A change too small to be sure of at once counts when it has lasted.
bool StepJudge::has_moved(double change) {
  const double share = std::abs(change) < kShareIfLasting * kSmallestSlowdown
                           ? 0
                           : std::abs(change) / least_change();
  doubtful_blocks_ = share >= kShareIfLasting ? doubtful_blocks_ + 1 : 0;
  // Every block must take part, or a burst would do.
  const double nearest_ns = change > 0 ? std::ranges::min(window_) : std::ranges::max(window_);
  return share > 0 && (nearest_ns / level_ns_ - 1) / change >= kShareOfEachBlock &&
         (share >= 1 || doubtful_blocks_ >= kBlocksOfLastingChange);
}

std::optional<Alarm> StepJudge::judge_block(double block_ns) {
  if (level_ns_ == 0) {
    settle(block_ns);
    if (level_ns_ == 0 || std::exchange(has_called_healthy_, true)) return {};
    return Alarm{Alarm::Kind::kHealthy, level_ns_, level_ns_};
  }
  window_.push_back(block_ns);
  if (window_.size() > kBlocksInWindow) {
    if (doubtful_blocks_ == 0) settle(window_.front());
    window_.pop_front();
  }
  if (window_.size() < kBlocksInWindow) return {};

  const double before_ns = level_ns_;
  const double now_ns = mean(window_);
  const double change = now_ns / before_ns - 1;
  if (!has_moved(change)) return {};
  if (change > 0) {
    if (blocks_ < harmless_until_block_ && now_ns < kOverHarmless * harmless_ns_) return {};
    if (!is_slow()) level_before_alarm_ns_ = before_ns;
    move_level();
    return Alarm{Alarm::Kind::kSlow, before_ns, level_ns_};
  }
  // After a short slow spell, another like it is no news. After a long level, a dip may be brief.
  const bool was_brief = blocks_ - level_since_block_ < kLongestWanderBlocks;
  if (is_slow() == was_brief && blocks_ >= harmless_until_block_) {
    harmless_ns_ = before_ns;
    harmless_until_block_ = blocks_ + (was_brief ? kBlocksToRecallWander : kLongestWanderBlocks);
  }
  move_level();
  if (level_ns_ < level_before_alarm_ns_ * kOverHarmless) level_before_alarm_ns_ = 0;
  return {};
}

// The window's first block may lie across the change.
void StepJudge::move_level() {
  const std::vector blocks(window_.begin() + 1, window_.end());
  relearn();
  level_blocks_.assign(blocks.begin(), blocks.end() - 1);
  settle(blocks.back());
}

void StepJudge::relearn() {
  window_.clear();
  level_blocks_.clear();
  recent_stalls_.clear();
  level_ns_ = 0;
  is_stalling_ = false;
  doubtful_blocks_ = 0;
  level_since_block_ = blocks_;
}

}  // namespace stepscope
