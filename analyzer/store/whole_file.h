#pragma once

#include "base/sqlite.h"

namespace stepscope {

// Throws Error if the file is shorter than its header says, which SQLite only calls "malformed".
void require_whole_file(const Database& database);

}  // namespace stepscope
