#include "runtime_shim/marker.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
namespace {
void nvtxRangePushA(const char* /*name*/) {}
void nvtxRangePop() {}
}  // namespace
#endif

namespace stepscope::runtime {

Marker::Marker(bool enabled, const char* name) : enabled_(enabled) {
  if (enabled_) nvtxRangePushA(name);
}

Marker::~Marker() {
  if (enabled_) nvtxRangePop();
}

}  // namespace stepscope::runtime
