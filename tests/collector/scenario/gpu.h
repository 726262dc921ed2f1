#pragma once

#include <cstddef>
#include <cstdint>

// What a scenario does on a GPU. One program has it through the runtime API, and one through the
// driver API alone. Each thread has a stream of its own.
namespace scenario::gpu {

// False if there is no GPU.
bool start();

void launch_empty();            // Grid 2x3x4, block 32x2x1, 1,024 bytes of dynamic shared memory.
void launch_hold(uint64_t ns);  // Keeps the GPU busy for that long.
void launch_fault();            // Writes through a null pointer.
void synchronize();

// A pageable upload, a memset, a pinned download, each of this size.
void transfer(size_t bytes);

void capture_graph(int kernels, bool for_device_launch);
void launch_graph();
void destroy_graph();

void start_profiler();
void stop_profiler();
void reset();

}  // namespace scenario::gpu
