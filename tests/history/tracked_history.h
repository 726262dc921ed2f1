#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/temporary.h"
#include "support/cli.h"

namespace stepscope::test {

// A step runs a product of 4 ms, a softmax and a norm of 1 ms, and then waits for them.
struct StagedJob {
  int64_t softmax_ns = 1'000'000;
  int32_t softmax_registers = 32;
  int64_t host_work_ns = 0;
  int steps = 6;
  std::string softmax_name = "softmax_rows";
  std::string gpu;  // The builder's own if empty.
};

// A history in a folder of its own, driven through the command line with no CI variable set.
class TrackedHistory : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  ProcessResult stepscope(Words words, Words environment = {}) const;
  // `stepscope track COMMAND history.db WORDS…`
  ProcessResult track(const std::string& command, Words words = {}, Words environment = {}) const;

  std::string record(const StagedJob& job);
  // Adds the job to "bert" on main as the next commit, "c0" first, with a little noise of its own.
  void add(StagedJob job, int commits = 1, const Words& flags = {});
  ProcessResult import(const std::string& csv, const Words& flags = {}) const;

  Json changes(Words flags = {}) const;
  std::vector<std::string> query(const std::string& sql) const;  // The first column.

  TemporaryFolder folder;
  std::string history = folder / "history.db";

 private:
  int recordings_ = 0;
  int commits_ = 0;
};

}  // namespace stepscope::test
