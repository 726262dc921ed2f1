#pragma once

#include <cstdint>
#include <string>

namespace stepscope {

struct CuptiLibrary {
  void* handle = nullptr;  // From dlopen, and never closed.
  std::string path;
  uint32_t api_version = 0;
  std::string problem;  // Why it cannot be used, and what to do; empty if it can.
};

// Takes the CUPTI that the process has loaded, as two copies would collide. Otherwise it loads
// $STEPSCOPE_CUPTI, or one that suits the driver, from beside the process's other CUDA libraries,
// NVIDIA's wheels in the Python environment, the library path or the toolkit.
CuptiLibrary open_cupti();

// As cuDriverGetVersion gives it, such as 13000; 0 if the process has not loaded the driver.
int loaded_driver_version();

std::string cuda_version_text(int version);

}  // namespace stepscope
