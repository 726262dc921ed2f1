// The least that tracing through CUPTI can cost: an injected library that switches on the records
// that the collector takes, and throws them away unread.

#include <cstdio>
#include <cstdlib>

#include "cupti/cupti_api.h"

namespace {

using stepscope::collector::CallTable;
using stepscope::collector::Cupti;

constexpr size_t kFloorBufferBytes = 4 << 20;

void lend_fresh_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kFloorBufferBytes));
  *bytes = kFloorBufferBytes;
  *most_records = 0;
}

void discard_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) {
  std::free(buffer);
}

// A floor that traced nothing would flatter nobody but CUPTI.
void require_success(bool succeeded) {
  if (succeeded) return;
  std::fputs("cupti_floor: CUPTI refused to trace\n", stderr);
  std::abort();
}

void enable_calls(const CallTable& calls, CUptiResult (*enable)(CUpti_CallbackId, uint8_t)) {
  require_success(enable != nullptr);
  for (CUpti_CallbackId id = 0; id < calls.size(); ++id) {
    if (calls[id].traced) enable(id, 1);
  }
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int InitializeInjection() {
  const Cupti cupti;
  cupti.api.share_buffers_among_threads();
  require_success(cupti.api.register_callbacks(lend_fresh_buffer, discard_buffer) == CUPTI_SUCCESS);
  enable_calls(cupti.runtime_calls, cupti.api.enable_runtime_call);
  enable_calls(cupti.driver_calls, cupti.api.enable_driver_call);
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD}) {
    require_success(cupti.api.enable(kind) == CUPTI_SUCCESS);
  }
  return 1;
}

}  // extern "C"
