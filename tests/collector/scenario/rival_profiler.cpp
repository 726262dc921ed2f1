#include "rival_profiler.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <utility>

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(cupti_library(), #name))

namespace scenario::rival {
namespace {

constexpr size_t kRivalBufferBytes = 1 << 20;
constexpr uint64_t kRivalBufferMark = 0x7269'7661'6c00;
std::atomic<int> kernels_received = 0;
std::atomic<int> foreign_buffers = 0;
std::atomic<int> callbacks = 0;
CUpti_SubscriberHandle subscriber = nullptr;

// The one that the collector takes, since two in one process collide.
std::string cupti_path() {
  const char* chosen = std::getenv("STEPSCOPE_CUPTI");
  return chosen != nullptr ? chosen : "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
}

void* cupti_library() {
  static void* const library = dlopen(cupti_path().c_str(), RTLD_LAZY);
  return library;
}

uint64_t three_ticks_a_nanosecond() {
  return 3 * std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void lend(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  auto* words = static_cast<uint64_t*>(std::calloc(1, kRivalBufferBytes + 16));
  words[0] = kRivalBufferMark;
  *buffer = reinterpret_cast<uint8_t*>(words + 2);
  *bytes = kRivalBufferBytes;
  *most_records = 0;
}

void receive(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used_bytes) {
  uint64_t* words = reinterpret_cast<uint64_t*>(buffer) - 2;
  if (words[0] != kRivalBufferMark) {
    ++foreign_buffers;
    return;
  }
  static auto* const next_record = CUPTI(cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr;
       next_record(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
    const auto* kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record);
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    if (kernel->start > 0 && kernel->end > kernel->start) ++kernels_received;
  }
  std::free(words);
}

void count_call(void* counter, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
  ++*static_cast<std::atomic<int>*>(counter);
}

}  // namespace

void start(bool own_clock) {
  if (subscriber == nullptr) {
    uint32_t version = 0;
    CUPTI(cuptiGetVersion)(&version);
    std::printf("rival_cupti_version %u\n", version);
    std::printf("rival_subscribed %d\n",
                CUPTI(cuptiSubscribe)(&subscriber, count_call, &callbacks) == CUPTI_SUCCESS);
  }
  CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                             CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  if (own_clock) CUPTI(cuptiActivityRegisterTimestampCallback)(three_ticks_a_nanosecond);
  CUPTI(cuptiActivityRegisterCallbacks)(lend, receive);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_DRIVER);
}

void start_with_second_interface() {
  using Register = CUptiResult (*)(CUpti_SubscriberHandle, void*, void*);
  CUPTI(cuptiSubscribe)(&subscriber, count_call, &callbacks);
  reinterpret_cast<Register>(dlsym(cupti_library(), "cuptiActivityRegisterCallbacks_v2"))(
      subscriber, nullptr, nullptr);
}

void subscribe_without_callback() {
  CUPTI(cuptiSubscribe)(&subscriber, nullptr, nullptr);
}

void unsubscribe() {
  CUPTI(cuptiUnsubscribe)(std::exchange(subscriber, nullptr));
}

void stop() {
  CUPTI(cuptiEnableDomain)(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_DRIVER);
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("rival_kernels %d\nrival_foreign_buffers %d\nrival_callbacks %d\n",
              kernels_received.load(), foreign_buffers.load(), callbacks.load());
}

void linger_in_cupti(int ms) {
  using Pause = void (*)(int);
  reinterpret_cast<void (*)(Pause, int)>(dlsym(cupti_library(), "fakeRecordRuntimeCall"))(
      [](int pause_ms) { std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms)); }, ms);
}

}  // namespace scenario::rival
