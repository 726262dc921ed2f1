#pragma once

#include <map>

#include "model/trace.h"

namespace stepscope {

// Sets the `call` of all work, overheads and stalls. A driver call that only repeats the runtime
// call around it is removed. Calls must be sorted.
void link_to_calls(Trace& trace);

// Tells work that was launched before tracing began from work whose call was lost.
class TraceStart {
 public:
  explicit TraceStart(const Trace& trace);

  // Whether its correlation id is below that of every call of its process.
  bool precedes(const GpuWork& item) const;

 private:
  const Trace* trace_;
  std::map<int64_t, int64_t> first_correlation_by_pid_;
};

}  // namespace stepscope
