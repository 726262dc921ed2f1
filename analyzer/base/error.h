#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace stepscope {

// Bad usage or unusable input. Its text is one line for the user; commands exit with status 2.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}
  Error(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
};

// The text for an errno value, safe to call from any thread.
inline std::string errno_text(int number) {
  return std::generic_category().message(number);
}

}  // namespace stepscope
