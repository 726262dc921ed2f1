#pragma once

#include <string>

#include "base/table.h"
#include "history/cause.h"

namespace stepscope {

std::string blamed_kernels_text(const Cause& cause, const Terminal& terminal, size_t indent);
std::string blamed_kernels_markdown(const Cause& cause);

// "+12%", or "new" for a figure that was 0.
std::string format_shift(double before, double after);

std::string capitalized_label(size_t metric);

}  // namespace stepscope
