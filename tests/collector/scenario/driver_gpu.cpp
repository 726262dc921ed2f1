#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <vector>

#include "gpu.h"

// Found at run time, so that the program starts without a driver, and takes the fake one if that
// comes first on the library path. Expanding the name first gives the versioned symbol.
#define QUOTED(name) #name
#define DRIVER(name) driver_function<decltype(name)>(QUOTED(name))

namespace scenario::gpu {
namespace {

constexpr const char* kKernelsPtx = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry _ZN8scenario12empty_kernelEv() { ret; }
.visible .entry _ZN8scenario11hold_kernelEm(.param .u64 ns) {
  .reg .u64 until, now;
  .reg .pred early;
  ld.param.u64 until, [ns];
  mov.u64 now, %globaltimer;
  add.u64 until, until, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, until;
  @early bra again;
  ret;
}
.visible .entry _ZN8scenario12fault_kernelEPi(.param .u64 nowhere) {
  .reg .u64 address;
  ld.param.u64 address, [nowhere];
  st.global.u32 [address], 1;
  ret;
}
)";

void* driver = nullptr;
CUcontext context = nullptr;
CUfunction empty_kernel = nullptr;
CUfunction hold_kernel = nullptr;
CUfunction fault_kernel = nullptr;
CUgraphExec captured = nullptr;
thread_local CUstream thread_stream = nullptr;

template <typename Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(driver, name));
}

CUstream stream() {
  if (thread_stream == nullptr) {
    DRIVER(cuCtxSetCurrent)(context);
    DRIVER(cuStreamCreate)(&thread_stream, CU_STREAM_NON_BLOCKING);
  }
  return thread_stream;
}

void launch_one_thread(CUfunction kernel, uint64_t argument) {
  std::array<void*, 1> arguments = {&argument};
  DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, stream(), arguments.data(), nullptr);
}

}  // namespace

bool start() {
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  CUmodule module = nullptr;
  if (driver == nullptr || DRIVER(cuInit)(0) != CUDA_SUCCESS ||
      DRIVER(cuDevicePrimaryCtxRetain)(&context, 0) != CUDA_SUCCESS ||
      DRIVER(cuCtxSetCurrent)(context) != CUDA_SUCCESS ||
      DRIVER(cuModuleLoadData)(&module, kKernelsPtx) != CUDA_SUCCESS) {
    return false;
  }
  DRIVER(cuModuleGetFunction)(&empty_kernel, module, "_ZN8scenario12empty_kernelEv");
  DRIVER(cuModuleGetFunction)(&hold_kernel, module, "_ZN8scenario11hold_kernelEm");
  DRIVER(cuModuleGetFunction)(&fault_kernel, module, "_ZN8scenario12fault_kernelEPi");
  return true;
}

void launch_empty() {
  static auto* const launch = [] {  // As the runtime finds it.
    void* found = nullptr;
    DRIVER(cuGetProcAddress)("cuLaunchKernel", &found, 12000, 0, nullptr);
    return reinterpret_cast<decltype(&cuLaunchKernel)>(found);
  }();
  launch(empty_kernel, 2, 3, 4, 32, 2, 1, 1024, stream(), nullptr, nullptr);
}

void launch_hold(uint64_t ns) {
  launch_one_thread(hold_kernel, ns);
}

void launch_fault() {
  launch_one_thread(fault_kernel, 0);
}

void synchronize() {
  DRIVER(cuStreamSynchronize)(stream());
}

void transfer(size_t bytes) {
  const std::vector<char> pageable(bytes);
  void* pinned = nullptr;
  CUdeviceptr device = 0;
  DRIVER(cuMemAllocHost)(&pinned, bytes);
  DRIVER(cuMemAlloc)(&device, bytes);
  DRIVER(cuMemcpyHtoDAsync)(device, pageable.data(), bytes, stream());
  DRIVER(cuMemsetD8Async)(device, 1, bytes, stream());
  DRIVER(cuMemcpyDtoHAsync)(pinned, device, bytes, stream());
  synchronize();
  DRIVER(cuMemFree)(device);
  DRIVER(cuMemFreeHost)(pinned);
}

void capture_graph(int kernels, bool for_device_launch) {
  CUgraph graph = nullptr;
  DRIVER(cuStreamBeginCapture)(stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  for (int kernel = 0; kernel < kernels; ++kernel) launch_empty();
  DRIVER(cuStreamEndCapture)(stream(), &graph);
  DRIVER(cuGraphInstantiateWithFlags)(
      &captured, graph, for_device_launch ? CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : 0);
}

void launch_graph() {
  DRIVER(cuGraphLaunch)(captured, stream());
}

void destroy_graph() {
  DRIVER(cuGraphExecDestroy)(captured);
}

void start_profiler() {
  driver_function<CUresult()>("cuProfilerStart")();
}

void stop_profiler() {
  driver_function<CUresult()>("cuProfilerStop")();
}

void reset() {
  DRIVER(cuDevicePrimaryCtxReset)(0);
  thread_stream = nullptr;
  start();
}

}  // namespace scenario::gpu
