#pragma once

#include <deque>
#include <future>
#include <vector>

#include "ranks/rank_summary.h"

namespace stepscope {

// Loads ranks in order. Summaries are small, so a few are decoded ahead on other cores; a trace is
// read only when its turn comes. What it is given must outlive it.
class RankReader {
 public:
  RankReader(const std::vector<RankFile>& files, const AnalysisOptions& options,
             const Progress& progress);

  // Call it once for each file.
  RankSummary next();

 private:
  const std::vector<RankFile>* files_;
  const AnalysisOptions* options_;
  const Progress* progress_;
  std::vector<FactsByName> known_names_;  // One for each file that can be under way.
  std::deque<std::future<RankSummary>> under_way_;
  size_t begun_ = 0;
};

}  // namespace stepscope
