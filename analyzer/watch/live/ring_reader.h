#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "contract/watch_ring.h"

namespace stepscope {

// The watcher's end of a process's ring.
class RingReader {
 public:
  // Nothing until the process has finished making it.
  static std::optional<RingReader> open(const std::filesystem::path& file);

  ring::Control& control() const { return file_->control; }

  struct Entry {
    uint64_t position = 0;
    ring::Event event;
  };

  // Appends the new events, and returns how many before them were overwritten unread.
  int64_t read(std::vector<Entry>& entries);

  bool is_read() const { return position_ == control().next_position; }

  std::vector<GpuSample> read_gpu_samples();  // The new ones.

  // Of a launch or a copy, demangled.
  std::string name_of(const ring::Event& work);
  std::map<int64_t, std::vector<std::string>> python_stacks() const;  // By thread id.

 private:
  explicit RingReader(std::shared_ptr<ring::File> file) : file_(std::move(file)) {}

  std::shared_ptr<ring::File> file_;
  uint64_t position_ = 0;
  uint64_t gpu_samples_read_ = 0;
  size_t name_bytes_read_ = 0;
  std::unordered_map<uint64_t, std::string_view> names_;
};

// Up to its zero byte.
template <size_t kBytes>
std::string text_in(const std::array<char, kBytes>& field) {
  const std::string_view all(field.data(), kBytes);
  return std::string(all.substr(0, all.find('\0')));
}

}  // namespace stepscope
