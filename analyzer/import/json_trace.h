#pragma once

#include "import/byte_source.h"
#include "model/trace.h"

namespace stepscope {

// Whether UTF-8 text that begins so could be a JSON trace.
bool could_be_json_trace(std::string_view head);

// Reads a trace of the PyTorch profiler or of XLA, or one of our exports, from UTF-8 text.
// Returns it finalized. Throws Error, naming `file`, for any other JSON.
Trace read_json_trace(PeekableSource& text, const std::filesystem::path& file);

}  // namespace stepscope
