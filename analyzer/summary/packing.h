#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stepscope {

// One Zstandard frame with a checksum.
std::string pack_text(std::string_view text);
bool is_packed(std::string_view bytes);

// If the frame is damaged, throws an Error that names `file` and says that `content` is.
std::string unpack_text(std::string_view packed, const std::filesystem::path& file,
                        std::string_view content = "the run summary");

}  // namespace stepscope
