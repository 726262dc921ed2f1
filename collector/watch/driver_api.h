#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace stepscope::collector {

// A function of the loaded driver. Where that lacks it, a call fails.
template <typename Function>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) {
    if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
      function_ = reinterpret_cast<Function*>(dlsym(driver, name));
  }

  CUresult operator()(auto... arguments) const {
    return function_ != nullptr ? function_(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  }

 private:
  Function* function_ = nullptr;
};

// What a Watch asks of the driver itself.
struct DriverApi {
  DriverFunction<decltype(cuCtxGetCurrent)> current_context{"cuCtxGetCurrent"};
  DriverFunction<decltype(cuCtxPushCurrent)> push_context{"cuCtxPushCurrent_v2"};
  DriverFunction<decltype(cuCtxPopCurrent)> pop_context{"cuCtxPopCurrent_v2"};
  DriverFunction<CUresult(CUstream, CUcontext*)> stream_context{"cuStreamGetCtx"};
  DriverFunction<decltype(cuStreamGetFlags)> stream_flags{"cuStreamGetFlags"};
  DriverFunction<decltype(cuStreamIsCapturing)> capture_status{"cuStreamIsCapturing"};
  DriverFunction<decltype(cuStreamQuery)> query_stream{"cuStreamQuery"};
  DriverFunction<decltype(cuThreadExchangeStreamCaptureMode)> exchange_capture_mode{
      "cuThreadExchangeStreamCaptureMode"};
  DriverFunction<decltype(cuEventCreate)> create_event{"cuEventCreate"};
  DriverFunction<decltype(cuEventDestroy)> destroy_event{"cuEventDestroy_v2"};
  DriverFunction<decltype(cuEventRecord)> record_event{"cuEventRecord"};
  DriverFunction<decltype(cuEventQuery)> query_event{"cuEventQuery"};
  DriverFunction<decltype(cuEventElapsedTime)> elapsed_ms{"cuEventElapsedTime"};
  // From CUDA 12.3. A launch takes either kind of handle.
  DriverFunction<CUresult(const char**, uint64_t)> function_name{"cuFuncGetName"};
  DriverFunction<CUresult(const char**, uint64_t)> kernel_name{"cuKernelGetName"};

  // Only these may wait for the GPU.
  DriverFunction<decltype(cuModuleLoadData)> load_module{"cuModuleLoadData"};
  DriverFunction<decltype(cuModuleGetFunction)> module_function{"cuModuleGetFunction"};
  DriverFunction<decltype(cuModuleUnload)> unload_module{"cuModuleUnload"};
  DriverFunction<decltype(cuGraphCreate)> create_graph{"cuGraphCreate"};
  DriverFunction<decltype(cuGraphAddKernelNode)> add_kernel_node{"cuGraphAddKernelNode_v2"};
  DriverFunction<decltype(cuGraphInstantiateWithFlags)> instantiate_graph{
      "cuGraphInstantiateWithFlags"};
  DriverFunction<decltype(cuGraphExecDestroy)> destroy_executable_graph{"cuGraphExecDestroy"};
  DriverFunction<decltype(cuGraphDestroy)> destroy_graph{"cuGraphDestroy"};
};

// Makes a context this thread's while it lives.
class InContext {
 public:
  InContext(const DriverApi& driver, CUcontext context) : driver_(driver) {
    CUcontext current = nullptr;
    driver.current_context(&current);
    is_pushed_ = current != context && driver.push_context(context) == CUDA_SUCCESS;
  }
  ~InContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) driver_.pop_context(&popped);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  const DriverApi& driver_;
  bool is_pushed_ = false;
};

}  // namespace stepscope::collector
