#pragma once

#include "model/trace.h"

namespace stepscope {

// Makes a freshly read trace ready for analysis: sorts its events, joins work, overheads and stalls
// to their calls, and notes what is missing or impossible. Doing it again changes nothing.
void finalize(Trace& trace);

}  // namespace stepscope
