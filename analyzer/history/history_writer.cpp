#include "history/history_writer.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "base/error.h"
#include "history/history_schema.h"
#include "history/packing.h"

namespace stepscope {
namespace {

// The figures are the last parameters.
std::string insert_with_figures(std::string_view table, std::string_view columns, size_t count) {
  std::string parameters = "?";
  for (size_t more = 1; more < count + Figures().size(); ++more) parameters += ", ?";
  return fmt::format("INSERT OR IGNORE INTO {} ({}, {}) VALUES ({})", table, columns,
                     figure_column_list(), parameters);
}

void run_with_figures(Statement& statement, int parameter, const Figures& figures) {
  for (const std::optional<double>& figure : figures) statement.bind_at(parameter++, figure);
  statement.next_row();
}

}  // namespace

// The rollback journal, not WAL, keeps a history one file that can be copied, committed or cached.
HistoryWriter::HistoryWriter(const std::filesystem::path& file)
    : database_(open_history_database(file, Database::Mode::kReadWrite)), transaction_(database_) {
  if (!has_history_schema(database_)) create_history_schema(database_);
  insert_run_ = database_.prepare(
      insert_with_figures("runs", "series_id, commit_id, branch, time_s, message, fingerprint", 6));
}

int64_t HistoryWriter::series_id(const SeriesInfo& series) {
  if (series.name.empty()) throw Error("the name of a benchmark cannot be empty");
  database_.prepare("INSERT OR IGNORE INTO series (name, backend, gpu) VALUES (?, ?, ?)")
      .run(series.name, series.backend, series.gpu);
  Statement known =
      database_.prepare("SELECT id, unit FROM series WHERE name = ? AND backend = ? AND gpu = ?");
  known.bind(series.name, series.backend, series.gpu).next_row();
  const int64_t id = known.integer(0);
  if (!series.unit.empty() && !known.text(1).empty() && known.text(1) != series.unit) {
    throw Error(database_.name(), fmt::format("has {} in {}, and the new values are in {}",
                                              series.label(), known.text(1), series.unit));
  }
  const auto note = [&](std::string_view column, const auto& value) {
    database_
        .prepare(fmt::format("UPDATE series SET {0} = ?1 WHERE id = ?2 AND {0} IS NOT ?1", column))
        .run(value, id);
  };
  if (!series.repository.empty()) note("repository", series.repository);
  if (!series.unit.empty()) note("unit", series.unit);
  if (series.higher_is_better) note("higher_is_better", *series.higher_is_better);
  return id;
}

bool HistoryWriter::add_run(int64_t series_id, const RunRecord& run,
                            const std::optional<RunDetails>& details) {
  const CommitInfo& commit = run.commit;
  insert_run_->bind(series_id, commit.id, commit.branch, commit.time_s, commit.message,
                    run.fingerprint);
  run_with_figures(*insert_run_, 7, run.figures);
  if (!changed_a_row()) return false;
  if (!details) return true;
  const int64_t run_id = database_.last_row_id();
  const int64_t list_hash = content_hash(details->kernel_list);
  database_.prepare("INSERT OR REPLACE INTO summaries VALUES (?, ?)")
      .run(run_id, Blob{details->summary});
  database_.prepare("INSERT OR IGNORE INTO kernel_lists VALUES (?, ?)")
      .run(list_hash, Blob{details->kernel_list});
  database_.prepare("INSERT OR REPLACE INTO kernel_times VALUES (?, ?, ?)")
      .run(run_id, list_hash, Blob{details->kernel_times});
  return true;
}

bool HistoryWriter::accept(int64_t series_id, const Acceptance& acceptance) {
  Statement insert = database_.prepare(
      insert_with_figures("acceptances", "series_id, commit_id, note, branch_time_s", 4));
  insert.bind(series_id, acceptance.commit, acceptance.note, acceptance.branch_time_s);
  run_with_figures(insert, 5, acceptance.level);
  return changed_a_row();
}

bool HistoryWriter::revoke(int64_t series_id, const std::string& commit) {
  database_.prepare("DELETE FROM acceptances WHERE series_id = ? AND commit_id = ?")
      .run(series_id, commit);
  return changed_a_row();
}

bool HistoryWriter::changed_a_row() const {
  return sqlite3_changes(database_.handle()) > 0;
}

MergeCounts merge_history(HistoryWriter& target, const HistoryReader& source) {
  MergeCounts counts;
  for (const SeriesInfo& series : source.all_series()) {
    const int64_t id = target.series_id(series);
    for (const RunRecord& run : source.runs(series.id)) {
      ++(target.add_run(id, run, source.details(run.id)) ? counts.added : counts.known);
    }
    for (const Acceptance& acceptance : source.acceptances(series.id))
      target.accept(id, acceptance);
  }
  return counts;
}

}  // namespace stepscope
