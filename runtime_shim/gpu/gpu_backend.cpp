#include "runtime_shim/gpu/gpu_backend.h"

#include <cmath>
#include <cstring>
#include <numeric>

namespace stepscope::runtime {
namespace {

constexpr int kOldestComputeCapability = 8;  // The first with bf16.

cudaStream_t create_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "start the GPU");
  return stream;
}

cudaEvent_t create_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  return event;
}

std::unique_ptr<void, void (*)(void*)> allocate_on_host(size_t bytes, bool pinned) {
  if (!pinned) return {::operator new(bytes), [](void* memory) { ::operator delete(memory); }};
  void* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, bytes), "allocate pinned memory");
  return {memory, [](void* pinned_memory) { cudaFreeHost(pinned_memory); }};
}

}  // namespace

std::optional<std::string> why_no_gpu() {
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) return "no NVIDIA driver is installed";
  int major = 0;
  const cudaError_t status = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  if (status != cudaSuccess) return std::string("CUDA says: ") + cudaGetErrorString(status);
  if (major < kOldestComputeCapability) return "this one is older than sm_80, and has no bf16";
  return std::nullopt;
}

GpuBackend::GpuBackend(const TrainingConfig& config, const Habits& habits)
    : config_(config),
      stream_(create_stream()),
      plan_(plan_bert<Bf16>(config, habits.vocabulary_multiple,
                            [this](size_t bytes) { return allocate(bytes); })) {
  for (int slot = 0; slot <= habits.steps_in_flight; ++slot) {
    slots_.push_back({allocate_on_host(InputLayout(config.tokens()).bytes, habits.pins_host_memory),
                      allocate_on_host(config.tokens() * sizeof(float), habits.pins_host_memory),
                      Owned<cudaEvent_t, cudaEventDestroy>(create_event())});
  }
}

GpuBackend::~GpuBackend() {
  // After an error, steps may still be using the buffers.
  if (finished_ < started_) cudaStreamSynchronize(stream());
}

std::string GpuBackend::device_name() const {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, 0), "query the GPU");
  return properties.name;
}

void GpuBackend::start_step(const StepInput& input) {
  if (started_ == 0) check_cuda(cudaEventRecord(slot_of(-1).done.get(), stream()), "time a step");
  const Slot& slot = slot_of(started_++);
  {
    const Marker marker(config_.markers, "input");
    std::memcpy(slot.input.get(), input.data(), input.size());
    copy(plan_.input, slot.input.get(), input.size(), cudaMemcpyHostToDevice);
  }
  run_phases();
  copy(slot.losses.get(), plan_.losses, config_.tokens() * sizeof(float), cudaMemcpyDeviceToHost);
  check_cuda(cudaEventRecord(slot.done.get(), stream()), "time a step");
}

StepResult GpuBackend::finish_step() {
  const Slot& previous = slot_of(finished_ - 1);
  const Slot& slot = slot_of(finished_++);
  check_cuda(cudaEventSynchronize(slot.done.get()), "finish a step");
  float elapsed_ms = 0;
  check_cuda(cudaEventElapsedTime(&elapsed_ms, previous.done.get(), slot.done.get()),
             "time a step");
  const auto* losses = static_cast<const float*>(slot.losses.get());
  return {std::accumulate(losses, losses + config_.tokens(), 0.0), std::llround(elapsed_ms * 1e6)};
}

std::vector<double> GpuBackend::read_gradient(const Parameter& parameter) {
  std::vector<float> gradient(parameter.count);
  copy(gradient.data(), plan_.gradients + parameter.offset, parameter.count * sizeof(float),
       cudaMemcpyDeviceToHost);
  synchronize();
  return {gradient.begin(), gradient.end()};
}

void* GpuBackend::allocate(size_t bytes) {
  void* memory = allocations_.emplace_back(allocate_on_device(bytes)).get();
  check_cuda(cudaMemsetAsync(memory, 0, bytes, stream()), "clear GPU memory");
  return memory;
}

void GpuBackend::copy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  check_cuda(cudaMemcpyAsync(target, source, bytes, kind, stream()), "copy to or from the GPU");
}

void GpuBackend::synchronize() {
  check_cuda(cudaStreamSynchronize(stream()), "finish the GPU's work");
}

}  // namespace stepscope::runtime
