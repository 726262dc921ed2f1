#pragma once

#include "base/sqlite.h"
#include "model/trace.h"

namespace stepscope {

// The trace's index for each stored id. The two differ only where someone has made two rows alike,
// as by blanking names before sharing a recording.
struct StoredIds {
  std::vector<Index> strings;
  std::vector<Index> threads;
  std::vector<Index> streams;
  std::vector<Index> kernel_configs;
  std::vector<Index> transfers;
  std::vector<Index> range_details;
};

// Reads all of a recording but its events.
StoredIds read_tables(const Database& database, Trace& trace);

}  // namespace stepscope
