#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

#include <vector>

#include "gpu.h"

namespace scenario {

__global__ void empty_kernel() {}

__device__ uint64_t gpu_time_ns() {
  uint64_t now_ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
  return now_ns;
}

__global__ void hold_kernel(uint64_t ns) {
  const uint64_t start_ns = gpu_time_ns();
  while (gpu_time_ns() < start_ns + ns) {
  }
}

__global__ void fault_kernel(int* nowhere) {
  *nowhere = 1;
}

namespace gpu {
namespace {

thread_local cudaStream_t thread_stream = nullptr;
cudaGraphExec_t captured = nullptr;

cudaStream_t stream() {
  if (thread_stream == nullptr) cudaStreamCreateWithFlags(&thread_stream, cudaStreamNonBlocking);
  return thread_stream;
}

}  // namespace

bool start() {
  return cudaSetDevice(0) == cudaSuccess;
}

void launch_empty() {
  empty_kernel<<<dim3(2, 3, 4), dim3(32, 2), 1024, stream()>>>();
}

void launch_hold(uint64_t ns) {
  hold_kernel<<<1, 1, 0, stream()>>>(ns);
}

void launch_fault() {
  fault_kernel<<<1, 1, 0, stream()>>>(nullptr);
}

void synchronize() {
  cudaStreamSynchronize(stream());
}

void transfer(size_t bytes) {
  const std::vector<char> pageable(bytes);
  void* pinned = nullptr;
  void* device = nullptr;
  cudaMallocHost(&pinned, bytes);
  cudaMalloc(&device, bytes);
  cudaMemcpyAsync(device, pageable.data(), bytes, cudaMemcpyHostToDevice, stream());
  cudaMemsetAsync(device, 1, bytes, stream());
  cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, stream());
  synchronize();
  cudaFree(device);
  cudaFreeHost(pinned);
}

void capture_graph(int kernels, bool for_device_launch) {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal);
  for (int kernel = 0; kernel < kernels; ++kernel) launch_empty();
  cudaStreamEndCapture(stream(), &graph);
  cudaGraphInstantiateWithFlags(&captured, graph,
                                for_device_launch ? cudaGraphInstantiateFlagDeviceLaunch : 0);
}

void launch_graph() {
  cudaGraphLaunch(captured, stream());
}

void destroy_graph() {
  cudaGraphExecDestroy(captured);
}

void start_profiler() {
  cudaProfilerStart();
}

void stop_profiler() {
  cudaProfilerStop();
}

void reset() {
  cudaDeviceReset();
  thread_stream = nullptr;
}

}  // namespace gpu
}  // namespace scenario
