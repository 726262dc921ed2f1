#include "buffer_pool.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "guest.h"

namespace stepscope::collector {
namespace {

constexpr size_t kSmallestBuffer = 8 << 10;
constexpr size_t kLargestBuffer = 256 << 10;

size_t next_buffer_size() {
  constexpr double kWantedLifeNs = 200.0 * kMillisecond;
  thread_local size_t size = kSmallestBuffer;
  thread_local int64_t last_request_ns = 0;
  const int64_t now_ns = monotonic_ns();
  const double growth = kWantedLifeNs / static_cast<double>(now_ns - last_request_ns + 1);
  last_request_ns = now_ns;
  const auto wanted = static_cast<size_t>(static_cast<double>(size) * std::min(growth, 2.0));
  size = std::clamp(wanted / kSmallestBuffer * kSmallestBuffer, kSmallestBuffer, kLargestBuffer);
  return size;
}

}  // namespace

void BufferPool::Free::operator()(uint8_t* memory) const {
  std::free(memory);
}

// Every buffer has room for the largest size. Pages that are never touched cost nothing.
std::span<uint8_t> BufferPool::lend() {
  const std::lock_guard guard(lock_);
  if (spare_.empty()) {
    Buffer fresh(static_cast<uint8_t*>(std::malloc(kLargestBuffer)));
    if (!fresh) throw std::bad_alloc();
    spare_.push_back(std::move(fresh));
  }
  uint8_t* const memory = spare_.back().get();
  lent_[memory] = std::move(spare_.back());
  spare_.pop_back();
  return {memory, next_buffer_size()};
}

bool BufferPool::has_lent(const uint8_t* buffer) {
  const std::lock_guard guard(lock_);
  return lent_.contains(buffer);
}

void BufferPool::take_back(const uint8_t* buffer) {
  constexpr size_t kMostSpares = 32;
  const std::lock_guard guard(lock_);
  auto entry = lent_.extract(buffer);
  if (entry && spare_.size() < kMostSpares) spare_.push_back(std::move(entry.mapped()));
}

size_t BufferPool::lent_count() {
  const std::lock_guard guard(lock_);
  return lent_.size();
}

}  // namespace stepscope::collector
