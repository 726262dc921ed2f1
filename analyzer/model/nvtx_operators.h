#pragma once

#include "model/trace.h"

namespace stepscope {

// Makes operators with shapes of the ranges that PyTorch's emit_nvtx pushes, whose names are like
// "aten::mm, seq = 7, op_id = 42, sizes = [[8, 16], [16, 4]]". Doing it again changes nothing.
void read_nvtx_operators(Trace& trace);

// Names a range whose kind and detail are set, and makes an operator of it in the same way. Each of
// emit_nvtx's labels is unique, so a reader that calls this never has to keep millions of them.
void name_nvtx_range(Range& range, std::string_view label, Trace& trace);

}  // namespace stepscope
