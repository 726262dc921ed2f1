#pragma once

#include <cuda_runtime_api.h>

namespace stepscope::runtime {

// Throws Error, naming `action`, unless `status` is success.
void check_cuda(cudaError_t status, const char* action);

// Throws Error if a kernel is given longer rows than it can hold.
void require_columns_within(int columns, int limit, const char* operation);

// Of the current device.
int multiprocessor_count();

}  // namespace stepscope::runtime
