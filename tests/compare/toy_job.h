#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "base/temporary.h"
#include "compare/comparison.h"
#include "support/cli.h"
#include "support/trace_builder.h"

namespace stepscope::test {

struct ToyKernel {
  std::string name;
  double us = 100;
  int32_t grid = 1056;
  int32_t registers = 32;
  std::string range;  // Around this launch and its neighbours with the same one.
};

using ToyStep = std::vector<ToyKernel>;

ToyStep operator+(ToyStep first, const ToyStep& second);
ToyStep repeated(const ToyStep& layer, int times);

// A made-up program that runs the same kernels in each marked step, then syncs. Its kernels are
// long enough to keep the GPU busy, unless `host_us` of other work precedes them.
struct ToyJob {
  ToyStep kernels;
  int steps = 10;
  double host_us = 0;
  std::function<void(TraceBuilder&, int step)> more;  // Runs at the end of each step.

  Trace trace() const;
  RunSummary summary() const;
};

RunSummary summary_of(const Trace& trace);
Comparison compare_steps(const ToyStep& base, const ToyStep& candidate);

// Each group as "label xREPEATS BASE>NEW", with the kernels of one repeat.
std::vector<std::string> rows_of(const Comparison& comparison);
void expect_groups_add_up(const Comparison& comparison);

// For tests that run the command on recordings.
class CompareCommandTest : public testing::Test {
 protected:
  std::string write(const Trace& trace, const std::string& name = {});
  std::string write(const ToyJob& job) { return write(job.trace()); }
  // Runs `compare --gate --json`, and expects the verdict with its exit status.
  Json expect_gate(const std::string& verdict, std::vector<std::string> arguments);

  TemporaryFolder folder;

 private:
  int files_ = 0;
};

}  // namespace stepscope::test
