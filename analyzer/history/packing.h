#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace stepscope {

// The same on every machine and in every version, because histories store it.
int64_t content_hash(std::string_view bytes);

// One Zstandard frame with a checksum.
std::string pack_text(std::string_view text);

// Throws Error, naming `file`, if the frame is damaged.
std::string unpack_text(std::string_view packed, const std::filesystem::path& file);

}  // namespace stepscope
