#include "support/cli.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>

#include "support/paths.h"

namespace stepscope::test {

ProcessResult run_stepscope(std::vector<std::string> arguments, const ProcessOptions& options) {
  arguments.insert(arguments.begin(), built_path("bin/stepscope"));
  return run_process(arguments, options);
}

Json stepscope_json(std::vector<std::string> arguments, int expected_status) {
  arguments.emplace_back("--json");
  const ProcessResult result = run_stepscope(std::move(arguments));
  if (result.status != expected_status) {
    throw std::runtime_error("exit status " + std::to_string(result.status) + ": " + result.err);
  }
  return parse_json(result.out, "stdout");
}

void expect_refusal(const ProcessResult& result, const std::vector<std::string>& phrases) {
  EXPECT_EQ(result.status, 2) << result.err;
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  for (const std::string& phrase : phrases) EXPECT_THAT(result.err, testing::HasSubstr(phrase));
}

std::vector<std::string> texts_of(const Json& array, const std::string& key) {
  std::vector<std::string> texts;
  for (const Json& item : array) texts.push_back(item.at(key));
  return texts;
}

std::vector<int64_t> integers_of(const Json& array, const std::string& key) {
  std::vector<int64_t> integers;
  for (const Json& item : array) integers.push_back(item.at(key));
  return integers;
}

}  // namespace stepscope::test
