#pragma once

#include "base/progress.h"
#include "store/read_tables.h"

namespace stepscope {

void read_events(const Database& database, const StoredIds& ids, Trace& trace,
                 const Progress& progress);

}  // namespace stepscope
