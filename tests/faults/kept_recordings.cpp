// scripts/record-faults made these on an H200.

#include "faults/fault_runs.h"
#include "support/paths.h"

namespace stepscope::test {

std::optional<FaultRuns> runs_of(const std::string& fault,
                                 const std::filesystem::path& /*scratch*/) {
  const std::string stem = source_path("tests/faults") / fault;
  return FaultRuns{stem + ".healthy.db.xz", stem + ".db.xz"};
}

}  // namespace stepscope::test
