#include "kernels/cuda_check.h"

#include <string>

#include "base/error.h"

namespace stepscope::runtime {

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw Error(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
}

void require_columns_within(int columns, int limit, const char* operation) {
  if (columns <= limit) return;
  throw Error(std::string(operation) + " takes rows of at most " + std::to_string(limit) +
              " values, not " + std::to_string(columns));
}

int multiprocessor_count() {
  static const int kCount = [] {
    int device = 0;
    int count = 0;
    check_cuda(cudaGetDevice(&device), "find the GPU");
    check_cuda(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device),
               "query the GPU");
    return count;
  }();
  return kCount;
}

}  // namespace stepscope::runtime
