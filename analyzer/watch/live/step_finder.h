#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "watch/folder/step_file.h"
#include "watch/live/anchor.h"

namespace stepscope {

struct StepCounts {
  int64_t on_host = 0;
  int64_t unfinished = 0;  // Of those, by the GPU.
};

// Turns a process's events into steps as they come. A step ends on the host with its marker, or at
// the next step's anchor, and is complete once the GPU has reached the marks recorded there.
class StepFinder {
 public:
  // The offset turns the events' times into Unix time.
  explicit StepFinder(int64_t unix_offset_ns) : unix_offset_ns_(unix_offset_ns) {}

  void add(const ring::Event& event, uint64_t position);
  void note_lost_events();

  // Looks for the loop, if enough has happened since the last time.
  void infer(const WorkNamer& name_of, bool is_last_chance);
  // With `all`, also those whose marks will never be reached.
  std::vector<WatchedStep> take_steps(bool all);

  bool has_markers() const { return has_markers_; }
  // Whether the loop has run long enough to be worth a capture, unlike those of start-up.
  bool is_settled() const;
  const std::optional<Anchor>& anchor() const { return anchor_; }
  ring::CaptureState capture_state() const { return capture_state_; }
  StepCounts counts() const { return {steps_on_host_, std::ssize(boundaries_) - 1}; }

 private:
  struct Boundary {
    int64_t time_ns = 0;
    std::vector<std::pair<uint64_t, uint8_t>> unreached_marks;  // Position and stream.
    bool lacks_marks = false;
    bool has_waited = false;   // For the GPU, since the boundary before.
    bool only_starts = false;  // No whole step lies before it.
    uint32_t launches = 0;
    uint16_t flags = 0;
  };

  void add_activity(const ring::Event& event);
  void reach_mark(const ring::Event& event);
  void end_on_host(int64_t time_ns);
  void check_anchor(const ring::Event& event);
  bool fall_back_on_another_anchor();
  void doubt_anchor();
  void search_afresh();
  void adopt(const AnchoredLoop& loop);

  int64_t unix_offset_ns_;
  bool has_markers_ = false;
  bool has_marks_ = false;  // From the collector, at the present anchor.
  ring::CaptureState capture_state_ = ring::CaptureState::kDetached;

  std::deque<Boundary> boundaries_{Boundary{}};  // The last is yet to come.
  int64_t steps_on_host_ = 0;
  int64_t first_work_ns_ = 0;
  int64_t last_boundary_ns_ = 0;
  bool was_gpu_followed_ = false;  // At that boundary.
  int64_t completed_ns_ = 0;
  WatchedStep merged_{.steps = 0};  // Steps without marks, which await one that has them.
  bool is_unfinished_ = false;      // The last step that was taken.
  int64_t steps_in_loop_ = 0;

  std::deque<ring::Event> history_;
  int64_t events_searched_ = 0;
  int64_t events_in_loop_ = 0;  // Of those, up to the last step.
  int64_t next_search_ = 0;
  std::optional<Anchor> candidate_;
  std::optional<Anchor> anchor_;
  std::vector<Anchor> anchors_;  // All that the loop offers.
  int64_t anchor_hits_ = 0;
  int64_t launches_a_step_ = 0;
  int64_t loop_start_ns_ = 0;
  int64_t unusual_steps_ = 0;
  int64_t unbroken_steps_ = 0;
  int64_t unbroken_since_ns_ = 0;
  bool is_anchor_lost_ = false;
  bool has_just_lost_anchor_ = false;
};

}  // namespace stepscope
