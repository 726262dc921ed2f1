#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ranks/job_pace.h"
#include "summary/report.h"

namespace stepscope {

// Gives each finding once, however many ranks have it. Ranks are known by their place in the order
// of reading.
class FindingMerger {
 public:
  void add(size_t place, const Report& rank);

  // Each finding is in the words of the typical rank or, where that lacks it, of the worst.
  // `numbers` gives the rank at each place. `job` comes with the typical rank's findings.
  void finish(const std::vector<int64_t>& numbers, size_t typical_place, const JobPace& pace,
              Report& job) const;

 private:
  struct Sightings {
    Finding worst;
    size_t worst_place = 0;
    std::vector<std::pair<size_t, int64_t>> ns_by_place;
    std::map<size_t, double> saving_ns_by_place;
  };
  // What a rank may gain though it has no finding for it.
  struct Unlisted {
    std::map<std::string, int64_t> savings_ns;  // The largest of each id.
    double unexplained_idle_ns = 0;
  };
  // A rank can have several findings of one id, so the key counts them.
  using Key = std::tuple<std::string, std::optional<StepKind>, size_t>;

  static Key key_of(const std::vector<Finding>& findings, size_t index);

  // Returns whether the finding is still worth showing.
  bool price_for_job(const Sightings& seen, const std::vector<int64_t>& numbers,
                     const JobPace& pace, Report& job, Finding& finding) const;

  std::map<Key, Sightings> sightings_;
  std::map<size_t, Unlisted> unlisted_;  // By place, of the ranks that can be replayed.
};

// Gives a finding the time that ranks wait for each other as its saving. No one rank's replay shows
// that, so the job's step after all fixes is then unknown.
void price_waiting(Report& job, double wait_ns, Finding& finding);

}  // namespace stepscope
