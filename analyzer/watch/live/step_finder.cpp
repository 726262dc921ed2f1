#include "watch/live/step_finder.h"

#include <algorithm>
#include <map>
#include <utility>

namespace stepscope {
namespace {

constexpr size_t kMostEventsSearched = 1 << 18;
// Searches come at growing distances, and so cost little in the long run.
constexpr int64_t kShortestSearchGap = 8;
constexpr int64_t kLongestSearchGap = 1 << 24;
constexpr size_t kMostIncompleteSteps = 4096;
constexpr uint16_t kMostStepsWithoutMarks = 64;
constexpr int64_t kUnusualStepsForSearch = 16;
constexpr int64_t kStepsOfWorkForLoss = 8;
constexpr int64_t kLongestInterludeNs = int64_t{600} * 1'000'000'000;
// No model has this many layers, so such a loop is one of steps, and its history may go.
constexpr int64_t kStepsOfSureLoop = 500;
constexpr int64_t kTimeToSettleNs = 500'000'000;
constexpr int64_t kLiveWarmupSteps = 3;

uint16_t flags_in(ring::CaptureState state) {
  if (state == ring::CaptureState::kDetached) return 0;
  return state == ring::CaptureState::kStaysAttached ? WatchedStep::kIsAttached
                                                     : WatchedStep::kIsTraced;
}

}  // namespace

void StepFinder::add(const ring::Event& event, uint64_t position) {
  using enum ring::Kind;
  Boundary& next = boundaries_.back();
  switch (event.kind) {
    case kStepMark:
      next.unreached_marks.emplace_back(position, event.stream);
      has_marks_ = true;
      return;
    case kStepMarkLeftOut:
      next.lacks_marks = has_marks_ = true;
      return;
    case kStreamFoundIdle:
      next.has_waited = true;
      return;
    case kStreamGone:
      next.has_waited = true;  // Nothing more can be known of it.
      return reach_mark(event);
    case kMarkReached:
      return reach_mark(event);
    case kCaptureState:
      capture_state_ = static_cast<ring::CaptureState>(event.subject);
      next.flags |= flags_in(capture_state_);
      return;
    case kStepEnd:
      if (!std::exchange(has_markers_, true)) {
        next.flags |= WatchedStep::kBeginsLoop;
        if (!anchor_) completed_ns_ = first_work_ns_ != 0 ? first_work_ns_ : event.time_ns;
        anchor_.reset();
        history_ = {};
      }
      return end_on_host(event.time_ns);
    default:
      if (!ring::is_work(event.kind) && event.kind != kSync) return;
  }
  if (first_work_ns_ == 0) first_work_ns_ = event.time_ns;
  add_activity(event);
  if (has_markers_) return;
  history_.push_back(event);
  ++events_searched_;
  if (history_.size() > kMostEventsSearched) history_.pop_front();
}

void StepFinder::add_activity(const ring::Event& event) {
  if (event.kind == ring::Kind::kSync) boundaries_.back().has_waited = true;
  if (anchor_ && anchor_->is_met_by(event) && anchor_hits_++ % anchor_->times_a_step == 0) {
    check_anchor(event);
    end_on_host(event.time_ns);
  }
  if (event.subject == 0) return;
  const int64_t launches = ++boundaries_.back().launches;
  if (anchor_ && launches > kStepsOfWorkForLoss * (launches_a_step_ + 1) && !is_anchor_lost_)
    is_anchor_lost_ = has_just_lost_anchor_ = true;
}

// Steps that have come to hold other work may no longer be steps.
void StepFinder::check_anchor(const ring::Event& event) {
  if (std::exchange(is_anchor_lost_, false)) unbroken_steps_ = 0;
  has_just_lost_anchor_ = false;
  events_in_loop_ = events_searched_;
  if (unbroken_steps_++ == 0) unbroken_since_ns_ = event.time_ns;
  const int64_t launches = boundaries_.back().launches;
  const bool is_usual = 3 * std::abs(launches - launches_a_step_) <= launches_a_step_;
  unusual_steps_ = is_usual ? 0 : unusual_steps_ + 1;
}

void StepFinder::search_afresh() {
  std::erase_if(history_,
                [&](const ring::Event& event) { return event.time_ns <= last_boundary_ns_; });
  candidate_.reset();
  events_searched_ = next_search_ = events_in_loop_ = 0;
}

// A new shape may replace the anchor's kernel, and leave the rest of the step as it was.
bool StepFinder::fall_back_on_another_anchor() {
  std::map<std::pair<ring::Kind, uint64_t>, int64_t> counts;
  int64_t launches = 0;
  for (const ring::Event& event : history_) {
    if (event.time_ns <= last_boundary_ns_) continue;
    ++counts[{event.kind, event.subject}];
    launches += event.subject != 0 ? 1 : 0;
  }
  const double steps = static_cast<double>(launches) / static_cast<double>(launches_a_step_);
  const auto fits = [&](const Anchor& anchor) {
    const auto count = static_cast<double>(counts[{anchor.kind, anchor.subject}]);
    return std::abs(count / static_cast<double>(anchor.times_a_step) - steps) <= steps / 4;
  };
  AnchoredLoop loop{.launches_a_step = launches_a_step_};
  std::ranges::copy_if(anchors_, std::back_inserter(loop.anchors), fits);
  if (2 * loop.anchors.size() <= anchors_.size()) return false;
  adopt(loop);
  return true;
}

bool StepFinder::is_settled() const {
  return has_markers_ ||
         (!is_anchor_lost_ && last_boundary_ns_ - unbroken_since_ns_ >= kTimeToSettleNs);
}

void StepFinder::reach_mark(const ring::Event& event) {
  const bool is_gone = event.kind == ring::Kind::kStreamGone;
  for (Boundary& boundary : boundaries_) {
    const size_t reached = std::erase_if(boundary.unreached_marks, [&](const auto& mark) {
      return is_gone ? mark.second == event.stream : mark.first == event.subject;
    });
    if (reached == 0 || is_gone) continue;
    boundary.time_ns = std::max(boundary.time_ns, event.time_ns);
    return;
  }
}

// Until the collector knows the anchor there are no marks, and a host that does not wait for the
// GPU may be any number of steps ahead of it.
void StepFinder::end_on_host(int64_t time_ns) {
  Boundary& boundary = boundaries_.back();
  boundary.time_ns = std::max(boundary.time_ns, time_ns);
  const bool is_gpu_followed = has_markers_ || has_marks_ || boundary.has_waited;
  if (!std::exchange(was_gpu_followed_, is_gpu_followed) || !is_gpu_followed)
    boundary.flags |= WatchedStep::kIsWarmup;
  last_boundary_ns_ = time_ns;
  ++steps_on_host_;
  boundaries_.push_back({.flags = flags_in(capture_state_)});
}

void StepFinder::note_lost_events() {
  for (Boundary& boundary : boundaries_) boundary.unreached_marks.clear();
  boundaries_.back().only_starts = true;
  history_.clear();
}

// The history stays while the anchor may be of layers, as only many steps show the true loop.
void StepFinder::doubt_anchor() {
  const bool is_lost =
      std::exchange(has_just_lost_anchor_, false) && !fall_back_on_another_anchor();
  const bool is_unusual = unusual_steps_ >= kUnusualStepsForSearch;
  const bool is_long_gone =
      is_anchor_lost_ && events_in_loop_ > 0 && events_searched_ > 3 * events_in_loop_;
  if (((is_lost || is_unusual) && unbroken_steps_ >= kStepsOfSureLoop) || is_long_gone)
    search_afresh();
  if (is_unusual) unusual_steps_ = unbroken_steps_ = 0;
}

// A loop counts once two searches agree, since the layers of a first step look like one too.
void StepFinder::infer(const WorkNamer& name_of, bool is_last_chance) {
  if (has_markers_) return;
  doubt_anchor();
  const bool is_due = is_last_chance ? !anchor_ : events_searched_ >= next_search_;
  if (!is_due || history_.empty()) return;
  next_search_ =
      events_searched_ + std::clamp(events_searched_ / 2, kShortestSearchGap, kLongestSearchGap);
  AnchoredLoop loop = find_anchored_loop(history_, name_of);
  const auto holds = [&](const std::optional<Anchor>& anchor) {
    return anchor && std::ranges::count(loop.anchors, *anchor) > 0;
  };
  if (holds(anchor_)) launches_a_step_ = loop.launches_a_step;
  if (holds(anchor_) || loop.anchors.empty()) return candidate_.reset();
  const bool is_confirmed = holds(candidate_) || is_last_chance;
  candidate_ = loop.anchors.front();
  const bool anchor_is_of_layers =
      anchor_ && std::ranges::any_of(loop.anchors, [&](const Anchor& one) {
        return one.kind == anchor_->kind && one.subject == anchor_->subject &&
               one.times_a_step > anchor_->times_a_step;
      });
  // An evaluation has a loop of its own, but does not last as long as the training did.
  const bool may_be_interlude =
      is_anchor_lost_ && history_.back().time_ns - last_boundary_ns_ <
                             std::min(last_boundary_ns_ - loop_start_ns_, kLongestInterludeNs);
  if (is_confirmed && (anchor_is_of_layers || !may_be_interlude)) adopt(loop);
}

void StepFinder::adopt(const AnchoredLoop& loop) {
  const bool is_same_loop = anchor_ && loop.launches_a_step < 2 * launches_a_step_ &&
                            launches_a_step_ < 2 * loop.launches_a_step;
  anchors_ = loop.anchors;
  anchor_ = anchors_.front();
  candidate_.reset();
  launches_a_step_ = loop.launches_a_step;
  anchor_hits_ = unusual_steps_ = 0;
  is_anchor_lost_ = has_just_lost_anchor_ = has_marks_ = false;
  boundaries_.back() = {.has_waited = is_same_loop && was_gpu_followed_,
                        .only_starts = true,
                        .flags = flags_in(capture_state_)};
  if (!is_same_loop) {
    unbroken_steps_ = 0;
    boundaries_.back().flags |= WatchedStep::kBeginsLoop;
    loop_start_ns_ = std::max(last_boundary_ns_, history_.front().time_ns);
  }
  // The steps so far get the host's times.
  const int64_t counted_until_ns = last_boundary_ns_;
  for (const ring::Event& event : history_) {
    if (event.time_ns > counted_until_ns) add_activity(event);
  }
}

std::vector<WatchedStep> StepFinder::take_steps(bool all) {
  std::vector<WatchedStep> steps;
  for (; boundaries_.size() > 1; boundaries_.pop_front()) {
    const Boundary& boundary = boundaries_.front();
    if (!boundary.unreached_marks.empty() && !all && boundaries_.size() < kMostIncompleteSteps)
      break;
    if ((boundary.flags & WatchedStep::kBeginsLoop) != 0) steps_in_loop_ = 0;
    const int64_t start_ns =
        std::exchange(completed_ns_, std::max(completed_ns_, boundary.time_ns));
    merged_.flags |= boundary.flags & ~(boundary.only_starts ? WatchedStep::kIsWarmup : 0);
    if (boundary.only_starts) continue;
    // A step without marks cannot have finished if the one before it has not.
    is_unfinished_ = !boundary.unreached_marks.empty() || (is_unfinished_ && boundary.lacks_marks);
    if (is_unfinished_) merged_.flags |= WatchedStep::kIsUnfinished;
    if (steps_in_loop_++ < kLiveWarmupSteps) merged_.flags |= WatchedStep::kIsWarmup;
    merged_.end_unix_ns = completed_ns_ + unix_offset_ns_;
    merged_.total_ns += completed_ns_ - start_ns;
    merged_.launches += boundary.launches;
    if (++merged_.steps < kMostStepsWithoutMarks && boundary.lacks_marks) continue;
    steps.push_back(std::exchange(merged_, {.steps = 0}));
  }
  if (all && merged_.steps > 0) steps.push_back(std::exchange(merged_, {.steps = 0}));
  return steps;
}

}  // namespace stepscope
