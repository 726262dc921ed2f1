#pragma once

#include <cstdint>
#include <string_view>

#include "spool/spool_writer.h"

// Graphs that a kernel may launch, without the host.
namespace stepscope::collector {

// From the name of a driver's call that instantiates a graph, and its third argument.
bool makes_device_graph(std::string_view call, uint64_t argument);

// Once for the process, and repeated in each later segment.
void note_missed_device_graphs(SpoolWriter& writer);

}  // namespace stepscope::collector
