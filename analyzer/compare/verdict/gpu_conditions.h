#pragma once

#include <string>

#include "compare/comparison.h"

namespace stepscope {

// A sentence on how the runs' GPUs differed in their clock, or in who else used them. Empty if they
// did not, or if that is unknown.
std::string contrast_in_gpus(const Runs& runs);

// Whether that alone could have moved the times as far as they moved.
bool gpus_explain_change(const Comparison& comparison, const Runs& runs);

// Whether step time fell by far less than other processes took from the base alone.
bool sharing_hides_rise(const Comparison& comparison, const Runs& runs);

}  // namespace stepscope
