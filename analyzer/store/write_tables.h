#pragma once

#include "base/sqlite.h"
#include "model/trace.h"

namespace stepscope {

// Writes all of a trace but its events.
void write_tables(const Database& database, const Trace& trace);

}  // namespace stepscope
