#pragma once

#include "support/trace_builder.h"

namespace stepscope::test {

inline constexpr const char* kMarkupName = "<img src=x><b>bold</b>&amp;";

// 20 ms of start-up, then 8 steps. In each of a step's 4 layers a 400 µs product is followed by
// either 7 elementwise kernels of 40 µs or, if `fused`, one softmax of 60 µs. A 100 µs kernel named
// kMarkupName and a sync end the step.
Trace layered_run(bool fused);

// Four steps. In each, one launch spins for 49 of its 50 ms behind a 60 ms kernel.
Trace spinning_run();

// One rank of 8 steps. The others wait in their all-reduce for the slow one.
Trace rank_run(int rank, int slow_rank);

}  // namespace stepscope::test
