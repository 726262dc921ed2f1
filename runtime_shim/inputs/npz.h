#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace stepscope::runtime {

// Each array of a .npz file by name: its bytes if it is `wanted`, and otherwise none. Throws Error
// for a damaged archive, or if those unpack to more than kMaxInputBytes.
std::map<std::string, std::string> read_npz(const std::filesystem::path& file,
                                            const std::function<bool(const std::string&)>& wanted);

}  // namespace stepscope::runtime
