#pragma once

#include "model/trace.h"

namespace stepscope {

// Makes operators with shapes of the ranges that PyTorch's emit_nvtx pushes, whose names are like
// "aten::mm, seq = 7, op_id = 42, sizes = [[8, 16], [16, 4]]". Doing it again changes nothing.
void read_nvtx_operators(Trace& trace);

}  // namespace stepscope
