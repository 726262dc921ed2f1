#include "rival_profiler.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(cupti_library(), #name))

namespace scenario::rival {
namespace {

constexpr size_t kRivalBufferBytes = 1 << 20;
constexpr uint64_t kRivalBufferMark = 0x7269'7661'6c00;
std::atomic<int> kernels_received = 0;
std::atomic<int> foreign_buffers = 0;

void* cupti_library() {
  static void* const library =
      dlopen(("libcupti.so." + std::to_string(CUDA_VERSION / 1000)).c_str(), RTLD_LAZY);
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

void ignore_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

}  // namespace

void start(bool own_clock) {
  static CUpti_SubscriberHandle subscriber = nullptr;
  if (subscriber == nullptr) {
    std::printf("rival_subscribed %d\n",
                CUPTI(cuptiSubscribe)(&subscriber, ignore_call, nullptr) == CUPTI_SUCCESS);
  }
  if (own_clock) CUPTI(cuptiActivityRegisterTimestampCallback)(three_ticks_a_nanosecond);
  CUPTI(cuptiActivityRegisterCallbacks)(lend, receive);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_DRIVER);
}

void stop() {
  CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_DRIVER);
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("rival_kernels %d\nrival_foreign_buffers %d\n", kernels_received.load(),
              foreign_buffers.load());
}

}  // namespace scenario::rival
