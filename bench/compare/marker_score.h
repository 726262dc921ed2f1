#pragma once

#include "compare/sides.h"
#include "model/trace.h"

namespace stepscope::bench {

// Shares of each side's kernel time in a typical step.
struct MarkerScore {
  Sides<double> right;    // In the same repeat of a group as most of the other side's same range.
  Sides<double> largest;  // In the largest single repeat, as one that held all would be "right".
  size_t groups = 0;
};

// Aligns a step of each run with their ranges hidden, and checks the result against those ranges.
// Throws Error for a run without steps.
MarkerScore score_against_markers(const Trace& base, const Trace& candidate);

}  // namespace stepscope::bench
