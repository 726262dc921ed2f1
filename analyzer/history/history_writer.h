#pragma once

#include <filesystem>

#include "base/sqlite.h"
#include "history/history_reader.h"

namespace stepscope {

// One all-or-nothing change to a history, which it creates if need be. It holds the write lock
// while it lives, and other writers wait, so prepare everything first.
class HistoryWriter {
 public:
  explicit HistoryWriter(const std::filesystem::path& file);

  // Finds or adds the series, and notes whatever `series` knows about it. Throws Error if its
  // values are in another unit.
  int64_t series_id(const SeriesInfo& series);

  // Both return false if the history has it already.
  bool add_run(int64_t series_id, const RunRecord& run, const std::optional<RunDetails>& details);
  bool accept(int64_t series_id, const Acceptance& acceptance);
  bool revoke(int64_t series_id, const std::string& commit);

  void commit() { transaction_.commit(); }

 private:
  bool changed_a_row() const;

  Database database_;
  Transaction transaction_;
  std::optional<Statement> insert_run_;
};

struct MergeCounts {
  size_t added = 0;
  size_t known = 0;
};

// Adds all that `target` lacks of `source`, which must be another file.
MergeCounts merge_history(HistoryWriter& target, const HistoryReader& source);

}  // namespace stepscope
