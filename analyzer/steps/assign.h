#pragma once

#include "steps/bounds.h"
#include "steps/launch_order.h"
#include "steps/steps.h"

namespace stepscope {

// Makes a step of each of `bounds`, gives it the calls that began within it and their work, and
// works out when it starts and ends. Fills `items` and `startup`.
void assign_to_steps(const Trace& trace, const LaunchOrder& order,
                     const std::vector<HostBounds>& bounds, Steps& steps);

}  // namespace stepscope
