#pragma once

#include "analysis/focus.h"

namespace stepscope {

// All of it but `basis`, `kernels` and `operations`. `figures` are those of `focus.steps`.
Overview make_overview(const Focus& focus, const std::vector<const StepFigures*>& figures);

// Goes before "as long as": "48%", "2.8 times".
std::string multiple_text(double ratio);

}  // namespace stepscope
