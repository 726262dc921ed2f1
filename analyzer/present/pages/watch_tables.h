#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace stepscope {

// The table "steps" or "gpus" of a watched job, with every process's rows, as CSV. It is written in
// pieces, as it may be long. Throws Error.
void write_watched_table(const std::filesystem::path& folder, std::string_view table,
                         const std::function<void(std::string_view)>& write);

}  // namespace stepscope
