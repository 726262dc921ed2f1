#pragma once

#include <filesystem>

namespace stepscope {

// Throws Error, before any long work, if `output` cannot be written or must not be replaced: it is
// the input or, without `force`, a database that no import can make again.
void guard_output(const std::filesystem::path& input, const std::filesystem::path& output,
                  bool force);

}  // namespace stepscope
