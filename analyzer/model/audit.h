#pragma once

#include "model/trace.h"

// The checks within finalize. Each counts what it finds under the trace's quality.
namespace stepscope {

// A call or range that ends before it starts becomes an instant.
void repair_host_times(Trace& trace);

// Work with an impossible time becomes untimed. Needs work joined to its calls.
void repair_gpu_times(Trace& trace);

// Finds launches without work, and work without launches. Needs work joined to its calls.
void note_missing_records(Trace& trace);

}  // namespace stepscope
