#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "model/quality.h"

namespace stepscope {

// The table "steps" or "gpus" of a watched job, with every process's rows, as CSV. It is written in
// pieces, as it may be long. Returns notes on what it left out. Throws Error.
Quality write_watched_table(const std::filesystem::path& folder, std::string_view table,
                            const std::function<void(std::string_view)>& write);

}  // namespace stepscope
