#include "history/history_reader.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/error.h"
#include "history/history_schema.h"

namespace stepscope {
namespace {

Figures figures_from(const Statement& row, int column) {
  Figures figures;
  for (std::optional<double>& figure : figures) {
    if (!row.is_null(column) && std::isfinite(row.real(column))) figure = row.real(column);
    ++column;
  }
  return figures;
}

// Only a connection that may write can roll back what a killed writer left.
Database::Mode mode_for_reading(const std::filesystem::path& file) {
  if (access(file.c_str(), R_OK) != 0) throw Error(file, "cannot be read: " + errno_text(errno));
  return access(file.c_str(), W_OK) == 0 ? Database::Mode::kReadWrite : Database::Mode::kReadOnly;
}

}  // namespace

Database open_history_database(const std::filesystem::path& file, Database::Mode mode) {
  constexpr int kLockTimeoutMs = 120'000;
  Database database(file, mode);
  sqlite3_busy_timeout(database.handle(), kLockTimeoutMs);
  // Only a new file takes this. Larger pages would make its empty tables outweigh its first runs.
  database.execute("PRAGMA page_size = 2048");
  return database;
}

HistoryReader::HistoryReader(const std::filesystem::path& file)
    : database_(open_history_database(file, mode_for_reading(file))),
      has_schema_(has_history_schema(database_)) {}

std::vector<SeriesInfo> HistoryReader::all_series() const {
  std::vector<SeriesInfo> all;
  if (!has_schema_) return all;
  Statement row = database_.prepare(
      "SELECT name, backend, gpu, repository, unit, higher_is_better, id FROM series "
      "ORDER BY name, backend, gpu");
  while (row.next_row()) {
    const auto text = [&](int column) { return std::string(row.text(column)); };
    all.push_back({text(0), text(1), text(2), text(3), text(4),
                   row.is_null(5) ? std::nullopt : std::optional(row.integer(5) != 0),
                   row.integer(6)});
  }
  return all;
}

std::vector<RunRecord> HistoryReader::runs(int64_t series_id) const {
  std::vector<RunRecord> runs;
  Statement row =
      database_.prepare(fmt::format("SELECT commit_id, branch, time_s, message, fingerprint, id, "
                                    "{} FROM runs WHERE series_id = ?",
                                    figure_column_list()));
  for (row.bind(series_id); row.next_row();) {
    const auto text = [&](int column) { return std::string(row.text(column)); };
    runs.push_back({{text(0), text(1), row.integer(2), text(3)},
                    row.integer(4),
                    figures_from(row, 6),
                    row.integer(5)});
  }
  std::ranges::sort(runs, {},
                    [](const RunRecord& run) { return std::pair(run.commit.time_s, run.id); });
  return runs;
}

std::vector<Acceptance> HistoryReader::acceptances(int64_t series_id) const {
  std::vector<Acceptance> accepted;
  Statement row =
      database_.prepare(fmt::format("SELECT commit_id, note, branch_time_s, {} FROM acceptances "
                                    "WHERE series_id = ? ORDER BY rowid",
                                    figure_column_list()));
  for (row.bind(series_id); row.next_row();) {
    accepted.push_back(
        {std::string(row.text(0)), std::string(row.text(1)), figures_from(row, 3), row.integer(2)});
  }
  return accepted;
}

std::optional<RunDetails> HistoryReader::details(int64_t run_id) const {
  Statement row = database_.prepare(
      "SELECT summaries.json_zstd, kernel_lists.json_zstd, ns_float32 FROM summaries "
      "JOIN kernel_times USING (run_id) JOIN kernel_lists ON hash = list_hash WHERE run_id = ?");
  if (!row.bind(run_id).next_row()) return std::nullopt;
  return RunDetails{std::string(row.blob(0)), std::string(row.blob(1)), std::string(row.blob(2))};
}

void HistoryReader::visit_kernel_times(int64_t series_id, const KernelTimesVisitor& visit) const {
  Statement row = database_.prepare(
      "SELECT run_id, list_hash, ns_float32 FROM runs JOIN kernel_times ON run_id = runs.id "
      "WHERE series_id = ?");
  for (row.bind(series_id); row.next_row();) visit(row.integer(0), row.integer(1), row.blob(2));
}

std::string HistoryReader::kernel_list(int64_t list_hash) const {
  Statement row = database_.prepare("SELECT json_zstd FROM kernel_lists WHERE hash = ?");
  if (!row.bind(list_hash).next_row()) throw Error(file(), "has lost a list of kernels");
  return std::string(row.blob(0));
}

}  // namespace stepscope
