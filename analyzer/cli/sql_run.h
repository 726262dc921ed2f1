#pragma once

#include <optional>

#include "base/temporary.h"
#include "cli/sql_functions.h"
#include "store/read_only_query.h"

namespace stepscope {

// A RUN as a database. A plain recording is queried in place; anything else becomes a temporary
// recording first.
class SqlRun {
 public:
  SqlRun(std::filesystem::path run, StepOptions step_options);

  const Database& database() const { return database_; }

  // Works out the steps, the operators and the quality notes if the query uses them, which takes
  // the whole trace.
  void supply(const ReadOnlyQuery& query);

 private:
  Database open_as_recording();
  const Trace& trace();
  void supply_steps();
  void supply_quality();

  std::filesystem::path run_;
  StepOptions step_options_;
  SqlFacts facts_;
  std::optional<TemporaryFolder> folder_;
  Database database_;
};

}  // namespace stepscope
