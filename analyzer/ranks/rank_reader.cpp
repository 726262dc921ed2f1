#include "ranks/rank_reader.h"

#include <algorithm>
#include <thread>

namespace stepscope {
namespace {

constexpr unsigned kMostThreads = 8;

}  // namespace

RankReader::RankReader(const std::vector<RankFile>& files, const AnalysisOptions& options,
                       const Progress& progress)
    : files_(&files),
      options_(&options),
      progress_(&progress),
      known_names_(std::min(std::thread::hardware_concurrency(), kMostThreads) + 1) {}

RankSummary RankReader::next() {
  for (; begun_ < files_->size() && under_way_.size() < known_names_.size(); ++begun_) {
    const bool is_summary = is_rank_summary((*files_)[begun_].path);
    const auto load = [this, is_summary, at = begun_] {
      return load_rank((*files_)[at], *options_, known_names_[at % known_names_.size()],
                       is_summary ? Progress() : progress_within(*progress_, at, files_->size()));
    };
    under_way_.push_back(std::async(is_summary ? std::launch::async : std::launch::deferred, load));
  }
  progress_within(*progress_, begun_ - under_way_.size(), files_->size())("", 0);
  std::future<RankSummary> first = std::move(under_way_.front());
  under_way_.pop_front();
  return first.get();
}

}  // namespace stepscope
