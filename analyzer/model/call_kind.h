#pragma once

#include <string_view>

#include "model/events.h"

namespace stepscope {

// Drops what CUPTI appends: "cudaLaunchKernel_ptsz_v7000" gives "cudaLaunchKernel".
std::string_view plain_call_name(std::string_view name);

// Knows the CUDA runtime, the CUDA driver and HIP. Slow: look each name up once.
CallKind call_kind_of(std::string_view name);

// Whether it only asks a question, as cuKernelGetName does, so that a CallTotal may stand for it.
bool call_says_nothing(std::string_view name);

}  // namespace stepscope
