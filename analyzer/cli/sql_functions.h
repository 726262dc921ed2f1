#pragma once

#include "base/sqlite.h"
#include "steps/steps.h"

namespace stepscope {

// Adds step_at(pid, time_ns), short_name(name), kernel_class(name) and median(value).
// `steps` may be filled later, but must outlive every query.
void add_sql_functions(const Database& database, const Steps& steps);

// As `report` numbers them.
int64_t sql_step_number(const Steps& steps, const Step& step);

}  // namespace stepscope
