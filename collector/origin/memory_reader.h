#pragma once

#include <sys/uio.h>
#include <unistd.h>
#include <cstdint>
#include <cstring>

namespace stepscope::collector {

// Reads the host's own data structures. Unless it is told to trust them it goes through the kernel,
// so that a wrong or stale address fails rather than crashes. What cannot be read is zeros.
class MemoryReader {
 public:
  explicit MemoryReader(bool trusts) : trusts_(trusts) {}

  bool trusts() const { return trusts_; }
  bool has_failed() const { return has_failed_; }

  bool copy(uintptr_t address, void* to, size_t bytes) {
    const iovec from{reinterpret_cast<void*>(address), bytes};
    const iovec into{to, bytes};
    if (trusts_ && address != 0) return std::memcpy(to, from.iov_base, bytes) != nullptr;
    if (process_vm_readv(getpid(), &into, 1, &from, 1, 0) == static_cast<ssize_t>(bytes))
      return true;
    std::memset(to, 0, bytes);
    has_failed_ = true;
    return false;
  }

  template <typename Value = uintptr_t>
  Value at(uintptr_t address) {
    Value value;
    copy(address, &value, sizeof value);
    return value;
  }

 private:
  bool trusts_;
  bool has_failed_ = false;
};

// A field of a struct that has been copied, or that is known to be there.
template <typename Value = uintptr_t>
Value field_of(const void* object, int offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

// For keys that are not compared, since 64 bits do not collide in practice. Both may be
// addresses that differ in the same bits, so one is scrambled before they meet.
inline uint64_t mix(uint64_t hash, uint64_t word) {
  hash = ((hash * 0xff51afd7ed558ccd) ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

}  // namespace stepscope::collector
