#pragma once

#include <span>

#include "steps/steps.h"

namespace stepscope {

// Labels one process's steps from their contents. Steps that are already partial stay so.
void label_phases(const Trace& trace, std::span<Step> steps);

}  // namespace stepscope
