// Files that earlier versions wrote must keep opening. files/README.md says how each was made.

#include <gmock/gmock.h>

#include "base/temporary.h"
#include "contract/spool_format.h"
#include "store/schema.h"
#include "support/cli.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

using testing::ElementsAre;

std::filesystem::path kept_file(const std::string& name) {
  return source_path("tests/formats/files") / name;
}

// Each row's values, joined by spaces.
std::vector<std::string> rows_of(const std::string& run, const std::string& query) {
  std::vector<std::string> rows;
  const Json result = stepscope_json({"sql", run, query});
  for (const Json& row : result["rows"]) {
    std::string& text = rows.emplace_back();
    for (const Json& value : row) {
      text +=
          (text.empty() ? "" : " ") + (value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return rows;
}

// The file as it is, and after a trip through the model into today's recording format.
class KeptRun : public testing::TestWithParam<bool> {
 protected:
  std::string open(const std::string& name) const {
    if (!GetParam()) return kept_file(name);
    const ProcessResult result =
        run_stepscope({"import", kept_file(name), "-o", folder / "new.db"});
    EXPECT_EQ(result.status, 0) << result.err;
    return folder / "new.db";
  }

  TemporaryFolder folder;
};
INSTANTIATE_TEST_SUITE_P(AsItIsAndImported, KeptRun, testing::Bool());

// The figures are what Python's sqlite3 module reads from the file's own views.
TEST_P(KeptRun, Recording1OpensWhole) {
  const std::string run = open("recording-1.db.xz");
  std::string sums;
  for (const char* view :
       {"calls", "kernels", "copies", "memsets", "ranges", "overheads", "stalls"}) {
    sums += std::string(sums.empty() ? "" : " UNION ALL ") +
            "SELECT count(*) AS n, sum(duration_ns) AS ns, max(end_ns) AS last FROM " + view;
  }
  EXPECT_THAT(rows_of(run, sums), ElementsAre("12225 219390156 655904296",
                                              "11002 148242225 642050129", "32 64607 642058546",
                                              "406 2666870 634153795", "11616 1099653944 637262088",
                                              "56 8382983 635716594", "16 68918895 642066879"));
  EXPECT_THAT(
      rows_of(run,
              "SELECT count(DISTINCT name), sum(registers), sum(grid_x * block_x) FROM kernels"),
      ElementsAre("27 1374768 1927695360"));
  EXPECT_THAT(rows_of(run, "SELECT name, command FROM devices, capture"),
              ElementsAre("NVIDIA H100 80GB HBM3 stepscope-train --backend fused --model large"));

  const Json report = stepscope_json({"report", run});
  EXPECT_EQ(report["totals"]["kernels"], 11002);
  EXPECT_EQ(report["totals"]["kernel_ns"], 148'242'225);
  EXPECT_EQ(report["steps"]["items"].size(), 16);
  EXPECT_EQ(report["quality"], Json::array());
}

// The figures follow from the scenario's actions.
TEST_P(KeptRun, Spool1OpensWhole) {
  const std::string run = open("spool-1.spool");
  EXPECT_THAT(rows_of(run, "SELECT name, call_name, count(*) FROM kernels GROUP BY 1, 2"),
              ElementsAre("scenario::empty_kernel() cuGraphLaunch 12",
                          "scenario::empty_kernel() cuLaunchKernel 20"));
  EXPECT_THAT(rows_of(run, "SELECT direction, host_memory, sum(bytes) FROM copies GROUP BY 1, 2"),
              ElementsAre("d2h pinned 16384", "h2d pageable 16384"));
  EXPECT_THAT(
      rows_of(
          run,
          "SELECT name, kind, domain, payload FROM ranges WHERE name != 'step' ORDER BY start_ns"),
      ElementsAre("registered nested loader -7", "wide é世😀 nested null null",
                  "registered mark loader 0.25", "crossing process_wide null null"));
  EXPECT_THAT(rows_of(run, "SELECT name FROM threads UNION ALL SELECT name FROM devices"),
              ElementsAre("trainer", "Fake GPU"));

  const Json report = stepscope_json({"report", run});
  EXPECT_THAT(integers_of(report["steps"]["items"], "kernels"), ElementsAre(8, 8, 8, 8));
  EXPECT_EQ(report["totals"]["memsets"], 4);
  EXPECT_EQ(report["totals"]["syncs"], 8);
  EXPECT_EQ(report["quality"], Json::array());
}

void expect_a_file_for_each_version(const std::string& kind, int64_t newest,
                                    const std::string& suffix) {
  for (int64_t version = 1; version <= newest; ++version) {
    const std::filesystem::path file = kept_file(kind + "-" + std::to_string(version) + suffix);
    EXPECT_TRUE(std::filesystem::exists(file)) << "add " << file << ", and a test of it";
  }
}

TEST(KeptFiles, CoverEveryFormatVersion) {
  expect_a_file_for_each_version("recording", kRecordingFormatVersion, ".db.xz");
  expect_a_file_for_each_version("spool", spool::kFormatVersion, ".spool");
}

}  // namespace
}  // namespace stepscope::test
