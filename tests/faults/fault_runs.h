#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace stepscope::test {

struct FaultRuns {
  std::string healthy;
  std::string faulty;
};

// Each test program defines this. None if it needs a GPU and there is none.
std::optional<FaultRuns> runs_of(const std::string& fault, const std::filesystem::path& scratch);

}  // namespace stepscope::test
