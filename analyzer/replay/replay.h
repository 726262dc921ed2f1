#pragma once

#include <optional>

#include "analysis/steps_under_study.h"
#include "replay/change.h"
#include "replay/graph.h"

namespace stepscope {

// Works out the step time anew from what depends on what, and so says what a change would do to it.
// docs/whatif.md gives the model. The analysis must outlive it.
class Replay {
 public:
  enum class Extent { kSample, kEveryStep };
  explicit Replay(const StepsUnderStudy& studied, Extent extent = Extent::kSample);

  const Analysis& analysis() const { return *analysis_; }
  const std::vector<const Step*>& steps() const { return steps_; }  // Those that it replays.
  double measured_ns() const { return static_cast<double>(analysis_->overview.cycle_ns()); }
  double replayed_ns() const { return replayed_ns_; }
  // Why it cannot be trusted to predict. Empty if it can.
  const std::string& flaw() const { return flaw_; }

  // For the ranks of one job. Without collectives between them, it is as slow as the slowest.
  void take_processes_as_ranks() { are_ranks_ = true; }

  double predict_ns(const ProgramChange& change) const;
  double saving_ns(const ProgramChange& change) const { return replayed_ns_ - predict_ns(change); }
  std::optional<int64_t> untraced_ns() const;

  struct PathEdge {
    const Edge& edge;
    int64_t pid = 0;
    TimeSpan span;
    double ns_per_step = 0;
  };
  void walk_critical_path(const std::function<void(const PathEdge&)>& visit) const;

 private:
  // How long a process's steps take on the host and to their completion.
  struct Spans {
    int64_t host_ns = 0;
    int64_t ns = 0;
  };

  struct Part {
    ReplayGraph graph;
    double weight = 1;
    std::vector<Spans> unchanged;  // By process.
  };

  static std::vector<int64_t> node_times(const ReplayGraph& graph,
                                         const std::vector<int64_t>& edges_ns,
                                         const std::vector<int64_t>& leads_ns = {});
  static std::vector<Spans> spans_of(const ReplayGraph& graph,
                                     const std::vector<int64_t>& nodes_ns);
  double total_ns(const Part& part, const ProgramChange& change) const;

  const Analysis* analysis_;
  std::vector<const Step*> steps_;
  std::vector<Part> parts_;
  ProgramChange without_pauses_;  // The profiler's own, which no step time includes.
  double to_step_ns_ = 0;         // Turns a weighted sum over the parts into a time per step.
  double replayed_ns_ = 0;
  std::string flaw_;
  bool are_ranks_ = false;
};

inline constexpr double kReplayTolerance = 0.01;  // Of the step.

}  // namespace stepscope
