#pragma once

#include "analysis/focus.h"

namespace stepscope {

// All of it but `basis` and what attribute_kernels finds. `figures` are those of `focus.steps`.
Overview make_overview(const Focus& focus, const std::vector<const StepFigures*>& figures);

}  // namespace stepscope
