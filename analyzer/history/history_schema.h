#pragma once

#include <string>

#include "base/sqlite.h"

namespace stepscope {

// False for an empty file. Throws Error for a newer history, and for any other database.
bool has_history_schema(const Database& database);

// Call it within a transaction.
void create_history_schema(const Database& database);

// The columns that hold Figures, in order: "wall_ns, kernel_ns, …".
std::string figure_column_list();

}  // namespace stepscope
