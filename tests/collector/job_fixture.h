#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/process.h"
#include "base/temporary.h"
#include "model/trace.h"

namespace stepscope::test {

// Which scenario program runs, and on what.
struct Platform {
  std::string program;
  bool is_fake = false;
};

inline void PrintTo(const Platform& platform, std::ostream* out) {
  *out << platform.program;
}

// Runs scenarios (see scenario/scenario.cpp) under the real collector, in a folder of its own.
class JobTest : public testing::Test {
 protected:
  explicit JobTest(Platform chosen = {"scenario_driver", true});

  // `flags` and `actions` are split at spaces.
  void record(const std::string& actions, const std::string& flags = {});
  void preload(const std::string& actions);

  // Runs a shell script in which $STEPSCOPE, $COLLECTOR and $SCENARIO name the built files.
  void shell(const std::string& script);

  // Reads run.db, or another recording in the folder.
  const Trace& load(const std::string& name = "run.db");

  int64_t figure(const std::string& name) const;  // The last that the scenario printed.
  int64_t kernel_count() const;
  int64_t kernels_within(const Range& range) const;
  std::vector<std::string> quality_ids() const;
  std::vector<std::string> range_names() const;
  std::vector<std::string> gap_reasons() const;
  std::vector<std::string> files() const;

  Platform platform;
  TemporaryFolder folder;
  std::vector<std::string> environment;
  ProcessResult result;
  Trace trace;

 private:
  void run(const std::vector<std::string>& command);
};

// What must hold on the fake driver and on a real GPU alike.
class TracingTest : public JobTest, public testing::WithParamInterface<Platform> {
 protected:
  TracingTest() : JobTest(GetParam()) {}
  void SetUp() override;
};

}  // namespace stepscope::test
