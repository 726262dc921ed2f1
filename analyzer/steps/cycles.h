#pragma once

#include <span>

#include "steps/steps.h"

namespace stepscope {

inline constexpr int kFewestRecurringInterludes = 3;  // Two may be an evaluation at each end.

// Sets where each of one process's steps, and its cycle, start and end. `work_before` is parallel
// to the steps.
//
// All the time between two steps is the later one's, unless an interlude fills it: an evaluation
// or a checkpoint. Work that comes between most steps, such as an upload or an optimizer outside
// the marker, is part of the loop and no interlude, unless it outweighs the steps themselves.
void set_step_times(const Trace& trace, const Members& startup, std::span<Step> steps,
                    std::span<const std::vector<Index>> work_before);

}  // namespace stepscope
