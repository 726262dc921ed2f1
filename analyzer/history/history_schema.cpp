#include "history/history_schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "history/metrics.h"

namespace stepscope {
namespace {

constexpr int64_t kHistoryApplicationId = 0x53544853;  // "STHS"
constexpr int64_t kHistoryVersion = 1;

// Summaries and kernel times have tables of their own, so that reading a series skips them.
constexpr std::string_view kHistorySchema = R"(
CREATE TABLE series (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, backend TEXT NOT NULL, gpu TEXT NOT NULL,
  repository TEXT NOT NULL DEFAULT '', unit TEXT NOT NULL DEFAULT '', higher_is_better INTEGER,
  UNIQUE (name, backend, gpu));
CREATE TABLE runs (
  id INTEGER PRIMARY KEY, series_id INTEGER NOT NULL REFERENCES series, commit_id TEXT NOT NULL,
  branch TEXT NOT NULL, time_s INTEGER NOT NULL, message TEXT NOT NULL,
  fingerprint INTEGER NOT NULL, {figures},
  UNIQUE (series_id, commit_id, branch, fingerprint));
CREATE TABLE summaries (run_id INTEGER PRIMARY KEY REFERENCES runs, json_zstd BLOB NOT NULL);
CREATE TABLE kernel_lists (hash INTEGER PRIMARY KEY, json_zstd BLOB NOT NULL);
CREATE TABLE kernel_times (
  run_id INTEGER PRIMARY KEY REFERENCES runs, list_hash INTEGER NOT NULL REFERENCES kernel_lists,
  ns_float32 BLOB NOT NULL);
CREATE TABLE acceptances (
  series_id INTEGER NOT NULL REFERENCES series, commit_id TEXT NOT NULL, note TEXT NOT NULL,
  branch_time_s INTEGER NOT NULL, {figures},
  UNIQUE (series_id, commit_id));
CREATE VIEW results AS
  SELECT name, backend, gpu, branch, commit_id, datetime(time_s, 'unixepoch') AS time, message, {names}
  FROM runs JOIN series ON series.id = series_id;
PRAGMA application_id = {application};
PRAGMA user_version = {version};
)";

std::vector<std::string> figure_columns() {
  std::vector<std::string> columns = tracked_metric_keys();
  for (const std::string_view key : kTrackedBudgetKeys) {
    columns.push_back(fmt::format("budget_{}_ns", key));
  }
  return columns;
}

}  // namespace

bool has_history_schema(const Database& database) {
  // One statement, since another writer may create the schema between two.
  Statement header = database.prepare(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  header.next_row();
  if (header.integer(0) == 0 && header.integer(2) == 0) return false;
  if (header.integer(0) != kHistoryApplicationId) {
    throw Error(database.name(), "is not a Stepscope history (the history comes before the run)");
  }
  if (header.integer(1) > kHistoryVersion) {
    throw Error(database.name(),
                fmt::format("is a history of version {}, and this Stepscope reads up to version "
                            "{}; update it",
                            header.integer(1), kHistoryVersion));
  }
  return true;
}

void create_history_schema(const Database& database) {
  database.execute(fmt::format(
      kHistorySchema,
      fmt::arg("figures", fmt::format("{} REAL", fmt::join(figure_columns(), " REAL, "))),
      fmt::arg("names", figure_column_list()), fmt::arg("application", kHistoryApplicationId),
      fmt::arg("version", kHistoryVersion)));
}

std::string figure_column_list() {
  return fmt::to_string(fmt::join(figure_columns(), ", "));
}

}  // namespace stepscope
