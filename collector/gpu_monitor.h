#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "contract/gpu_sample.h"

namespace stepscope::collector {

// Asks NVML about the GPUs that this process uses, on a thread of its own. Without NVML it does
// nothing, and a call that fails costs only its figure.
class GpuMonitor {
 public:
  enum class Pace { kNever, kEachSecond, kFastest };

  // `pace` says how often to read just now.
  void start(std::function<Pace()> pace, std::function<void(const GpuSample&)> take);
  // NVML must not be in use while the process's exit unloads it.
  void stop();

 private:
  struct Gpu {
    void* handle = nullptr;  // Null if NVML does not know it.
    int64_t read_at_ns = 0;  // 0 after a pause.
    int64_t energy_mj = -1;
    int32_t processes = -1;
    int64_t readings = 0;
  };

  // False if NVML cannot be used.
  bool read_if_due(Pace pace, int64_t ticks, const std::function<void(const GpuSample&)>& take);
  bool load();
  void find_gpus_in_use();
  GpuSample read(uint32_t ordinal, Gpu& gpu) const;

  void* driver_ = nullptr;
  void* nvml_ = nullptr;
  std::map<uint32_t, Gpu> gpus_;  // By CUDA's ordinal.
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> is_busy_ = false;
};

}  // namespace stepscope::collector
