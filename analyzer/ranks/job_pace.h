#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ranks/step_matching.h"
#include "summary/report.h"

namespace stepscope {

// What a job gains when each of its ranks gains so much. In each step, it is as slow as the rank
// that then has most to do besides its collectives.
class JobPace {
 public:
  // `transfer_shares` is what CollectiveMerger gives.
  JobPace(const StepGrid& grid, const Report& job,
          const std::map<int64_t, double>& transfer_shares);

  // Damaged ones are left out, as is a lone one.
  bool has_ranks() const { return !ranks_.empty(); }

  struct Gain {
    double ns = 0;                    // Per step, like the next.
    double if_none_held_back_ns = 0;  // Were the ranks that are as slow to gain as much.
    int64_t slowest_rank = 0;         // Afterwards.
  };

  // A rank that is not among the savings sets no limit. A stall's saving comes in the steps in
  // which the GPU starves, and any other in all alike.
  Gain gain_of(const std::map<int64_t, double>& savings_ns_by_rank, bool is_of_stalls) const;

 private:
  struct Rank {
    int64_t number = 0;
    std::vector<float> own_ns;  // By step.
    std::vector<float> extra_starved_ns;
  };

  std::vector<Rank> ranks_;
  // What even the rank that waits least waits, as when ranks are late for different collectives.
  std::vector<double> least_waits_ns_;
};

}  // namespace stepscope
