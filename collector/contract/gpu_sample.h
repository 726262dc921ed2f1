#pragma once

#include "contract/spool_format.h"

namespace stepscope {

// What NVML says of a GPU at one time. A watched job's folder stores it as it lies in memory.
struct GpuSample {
  spool::GpuReading reading{};
  int64_t used_bytes = -1;  // By all processes. -1 if unknown, like the free ones.
  int64_t free_bytes = -1;
};

}  // namespace stepscope
