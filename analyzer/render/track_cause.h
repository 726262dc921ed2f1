#pragma once

#include <string>

#include "base/table.h"
#include "history/cause.h"

namespace stepscope {

Table blamed_kernel_table(const Cause& cause);

// "+12%", or "new" for a figure that was 0.
std::string format_shift(double before, double after);

std::string capitalized_label(size_t metric);

}  // namespace stepscope
