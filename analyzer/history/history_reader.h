#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "base/sqlite.h"
#include "history/records.h"

namespace stepscope {

// Reads a history while others write to it. For one thread at a time.
class HistoryReader {
 public:
  // Throws Error if the file is missing or is no history.
  explicit HistoryReader(const std::filesystem::path& file);

  const std::filesystem::path& file() const { return database_.name(); }

  std::vector<SeriesInfo> all_series() const;            // By name, backend and GPU.
  std::vector<RunRecord> runs(int64_t series_id) const;  // By time, then as they were added.
  std::vector<Acceptance> acceptances(int64_t series_id) const;
  std::optional<RunDetails> details(int64_t run_id) const;  // An imported result has none.

  // Visits the recorded runs of a series in no order. Runs with the same kernels share a list.
  using KernelTimesVisitor =
      std::function<void(int64_t run_id, int64_t list_hash, std::string_view times)>;
  void visit_kernel_times(int64_t series_id, const KernelTimesVisitor& visit) const;
  std::string kernel_list(int64_t list_hash) const;

 private:
  Database database_;
  bool has_schema_ = false;
};

// Opens a history that may be locked by others, or was left in mid-write by a killed process.
Database open_history_database(const std::filesystem::path& file, Database::Mode mode);

}  // namespace stepscope
