#include "gpu_monitor.h"

#include <dlfcn.h>

#include <array>
#include <thread>
#include <utility>

#include "contract/job.h"
#include "guest.h"
#include "watch/watch.h"

namespace stepscope::collector {
namespace {

constexpr int64_t kReadingPeriodNs = 100 * kMillisecond;  // NVML renews its figures no more often.
constexpr int64_t kReadingsForAProcessCount = 5;          // That call is by far the slowest.

// From nvml.h, which a toolkit need not have.
constexpr int kInsufficientSize = 7;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;

// Both the driver and NVML return 0 for success.
template <typename... Arguments>
int call_in(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr ? function(arguments...) : -1;
}

template <typename Value, typename... Arguments>
int64_t figure_from(void* library, const char* name, Arguments... arguments) {
  Value value = 0;
  return call_in(library, name, arguments..., &value) == 0 ? static_cast<int64_t>(value) : -1;
}

// nvmlDeviceGetPowerUsage lags by a second on most GPUs since Ampere.
int32_t instant_power_mw(void* nvml, void* gpu) {
  struct {
    uint32_t id = 186;  // NVML_FI_DEV_POWER_INSTANT
    uint32_t scope = 0;
    std::array<int64_t, 2> times{};
    int32_t type = 0;
    int32_t result = -1;
    uint64_t value = 0;
  } field;
  const bool is_known =
      call_in(nvml, "nvmlDeviceGetFieldValues", gpu, 1, &field) == 0 && field.result == 0;
  return static_cast<int32_t>(
      is_known ? field.value : figure_from<unsigned>(nvml, "nvmlDeviceGetPowerUsage", gpu));
}

}  // namespace

void GpuMonitor::start(std::function<Pace()> pace, std::function<void(const GpuSample&)> take) {
  start_thread("stepscope-nvml", [this, pace = std::move(pace), take = std::move(take)] {
    int64_t ticks = 0;
    for (bool can_read = true; can_read; ++ticks) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(kReadingPeriodNs));
      is_busy_ = true;
      guarded([&] { can_read = !is_stopped_ && read_if_due(pace(), ticks, take); });
      is_busy_ = false;
    }
  });
}

bool GpuMonitor::read_if_due(Pace pace, int64_t ticks,
                             const std::function<void(const GpuSample&)>& take) {
  if (pace == Pace::kNever) {
    for (auto& [ordinal, gpu] : gpus_) gpu.read_at_ns = 0;
    return true;
  }
  if (pace == Pace::kEachSecond && ticks % (kSecond / kReadingPeriodNs) != 0) return true;
  if (nvml_ == nullptr && !load()) return false;
  Watch* const watch = Watch::current();
  watch != nullptr ? watch->in_driver([this] { find_gpus_in_use(); }) : find_gpus_in_use();
  for (auto& [ordinal, gpu] : gpus_) {
    if (gpu.handle != nullptr) take(read(ordinal, gpu));
  }
  return true;
}

void GpuMonitor::stop() {
  is_stopped_ = true;
  wait_until([&] { return !is_busy_; }, kSecond);
}

// The job shares NVML's state, so it is initialised just as the job itself would do it. After
// NVML_INIT_FLAG_NO_ATTACH the job's own nvmlInit finds no GPU, and PyTorch fails.
bool GpuMonitor::load() {
  driver_ = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  nvml_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return driver_ != nullptr && nvml_ != nullptr && call_in(nvml_, "nvmlInit_v2") == 0;
}

void GpuMonitor::find_gpus_in_use() {
  const int64_t count = figure_from<int>(driver_, "cuDeviceGetCount");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    unsigned flags = 0;
    if (gpus_.contains(ordinal) || call_in(driver_, "cuDeviceGet", &device, ordinal) != 0) continue;
    if (count > 1 && figure_from<int>(driver_, "cuDevicePrimaryCtxGetState", device, &flags) != 1)
      continue;
    std::array<char, 32> bus{};
    Gpu& gpu = gpus_[ordinal];
    if (call_in(driver_, "cuDeviceGetPCIBusId", bus.data(), static_cast<int>(bus.size()), device) !=
            0 ||
        call_in(nvml_, "nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &gpu.handle) != 0) {
      gpu.handle = nullptr;
    }
  }
}

GpuSample GpuMonitor::read(uint32_t ordinal, Gpu& gpu) const {
  const auto small = [&](const char* name, auto... more) {
    return static_cast<int32_t>(figure_from<unsigned>(nvml_, name, gpu.handle, more...));
  };
  const auto large = [&](const char* name) {
    return figure_from<uint64_t>(nvml_, name, gpu.handle);
  };
  if (gpu.readings++ % kReadingsForAProcessCount == 0) {
    unsigned count = 0;
    const int result = call_in(nvml_, "nvmlDeviceGetComputeRunningProcesses_v3", gpu.handle, &count,
                               static_cast<void*>(nullptr));
    gpu.processes = result == kInsufficientSize ? static_cast<int32_t>(count) : -1;
  }
  int64_t limits = large("nvmlDeviceGetCurrentClocksEventReasons");
  if (limits < 0)
    limits = large("nvmlDeviceGetCurrentClocksThrottleReasons");  // Before driver 535.
  const int64_t energy_mj = large("nvmlDeviceGetTotalEnergyConsumption");
  const int64_t before_mj = std::exchange(gpu.energy_mj, energy_mj);
  const int64_t now_ns = job::now_ns();
  const int64_t before_ns = std::exchange(gpu.read_at_ns, now_ns);
  const bool follows_one = before_ns != 0;
  const spool::GpuReading reading{
      .start_ns = follows_one ? before_ns : now_ns,
      .end_ns = now_ns,
      .energy_mj =
          follows_one && before_mj >= 0 && energy_mj >= before_mj ? energy_mj - before_mj : -1,
      .device_id = ordinal,
      .sm_clock_mhz = small("nvmlDeviceGetClockInfo", kSmClock),
      .memory_clock_mhz = small("nvmlDeviceGetClockInfo", kMemoryClock),
      .clock_limits = static_cast<int32_t>(limits),
      .power_mw = instant_power_mw(nvml_, gpu.handle),
      .temperature_c = small("nvmlDeviceGetTemperature", kDieSensor),
      .processes = gpu.processes};
  struct {
    int64_t total_bytes = -1;
    int64_t free_bytes = -1;
    int64_t used_bytes = -1;
  } memory;
  if (call_in(nvml_, "nvmlDeviceGetMemoryInfo", gpu.handle, &memory) != 0) return {reading};
  return {reading, memory.used_bytes, memory.free_bytes};
}

}  // namespace stepscope::collector
