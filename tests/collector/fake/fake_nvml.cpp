// NVML for one GPU that draws 250 W. It refuses to give the temperature.

#include <array>
#include <chrono>
#include <cstdint>

namespace {
constexpr int kNoPermission = 4;
constexpr int kInsufficientSize = 7;
}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// It has no nvmlInitWithFlags, whose flags would hold for the job too.
int nvmlInit_v2() {
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* /*bus*/, void** device) {
  *device = static_cast<void*>(device);
  return 0;
}

int nvmlDeviceGetClockInfo(void* /*device*/, int clock, unsigned* mhz) {
  *mhz = clock == 1 ? 1410 : 2619;
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, uint64_t* reasons) {
  *reasons = 0x5;
  return 0;
}

int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* /*celsius*/) {
  return kNoPermission;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*device*/, uint64_t* millijoules) {
  *millijoules = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(4);
  return 0;
}

int nvmlDeviceGetMemoryInfo(void* /*device*/, std::array<uint64_t, 3>* total_free_and_used) {
  *total_free_and_used = {8'000'000'000, 5'000'000'000, 3'000'000'000};
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, void* /*infos*/) {
  *count = 1;
  return kInsufficientSize;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
