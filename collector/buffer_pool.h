#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace stepscope::collector {

// The buffers that CUPTI fills. A thread that keeps launching holds its buffer until that is full,
// and a kill loses what it holds. So each thread gets a size that should last it a fifth of a
// second: large in a storm, where changing buffers costs time, and small when launches are rare.
class BufferPool {
 public:
  std::span<uint8_t> lend();
  bool has_lent(const uint8_t* buffer);
  void take_back(const uint8_t* buffer);
  size_t lent_count();

 private:
  struct Free {
    void operator()(uint8_t* memory) const;
  };
  using Buffer = std::unique_ptr<uint8_t, Free>;

  std::mutex lock_;
  std::vector<Buffer> spare_;
  std::unordered_map<const uint8_t*, Buffer> lent_;
};

}  // namespace stepscope::collector
