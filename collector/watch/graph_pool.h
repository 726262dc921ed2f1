#pragma once

#include <cuda.h>

#include "watch/driver_api.h"

namespace stepscope::collector {

// The driver keeps graphs' nodes in a pool, and waits for the whole GPU whenever it must enlarge
// that. Each attach of CUPTI takes some of the pool for good. So a job that had stopped enlarging
// it would begin again, and hang if a kernel was waiting for the host just then. This makes room
// beforehand, while the GPU is idle. Where the driver refuses, it does nothing.
void make_room_for_graphs(const DriverApi& driver, CUcontext context);

}  // namespace stepscope::collector
