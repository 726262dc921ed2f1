#include "model/reserve_events.h"

#include <sys/mman.h>

#include <memory>

namespace stepscope {

void prefer_huge_pages(void* start, size_t bytes) {
  constexpr size_t kHugePageBytes = 2 << 20;
  if (std::align(kHugePageBytes, 2 * kHugePageBytes, start, bytes)) {
    madvise(start, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
  }
}

}  // namespace stepscope
