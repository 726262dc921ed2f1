#pragma once

namespace stepscope::runtime {

// An NVTX range, which is all that the runtime knows of any profiler. It does nothing unless
// `enabled`, nor in a build without NVTX's headers.
class Marker {
 public:
  Marker(bool enabled, const char* name);
  ~Marker();
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;

 private:
  bool enabled_;
};

}  // namespace stepscope::runtime
