#pragma once

#include "base/sqlite.h"
#include "model/trace.h"
#include "store/used_strings.h"

namespace stepscope {

// Writes all of a trace but its events, which must be written first.
void write_tables(const Database& database, const Trace& trace, UsedStrings& strings);

}  // namespace stepscope
