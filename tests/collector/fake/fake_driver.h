#pragma once

#include <cupti_activity.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>

// The fake driver runs nothing: it only works out when a GPU would have. With the fake CUPTI it
// lets the real collector be tested without a GPU, and it says nothing of how a real one behaves.
namespace fake {

struct Work {
  CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  uint64_t duration_ns = 1000;
  const char* name = nullptr;
  std::array<int32_t, 6> grid_and_block{};
  int32_t shared_bytes = 0;
  uint64_t bytes = 0;
  bool is_upload = false;
  uint32_t stream = 0;
  uint32_t graph = 0;
  uint32_t correlation = 0;
  uint64_t start_ns = 0;
  uint64_t node = 0;
};

struct Call {
  CUpti_CallbackId id;
  uint32_t correlation;
  uint64_t start_ns;
  std::array<uint64_t, 3> arguments{};
  uint32_t result = 0;
};

// How the fake CUPTI hears of what the driver does.
struct Listener {
  void (*enter)(const Call&);
  void (*leave)(const Call&);
  void (*work)(const Work&);
  void (*spin)(const Call&, uint64_t start_ns);
  bool (*wants_whole_graphs)();
  void (*node)(uint64_t made, uint64_t original);
};

[[gnu::visibility("default")]] void listen(const Listener* listener);
[[gnu::visibility("default")]] bool is_initialized();
[[gnu::visibility("default")]] bool is_busy();
[[gnu::visibility("default")]] bool has_graph();
[[gnu::visibility("default")]] bool has_a_thread_holding_its_lock();

inline uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Tests choose versions and faults through the environment.
inline uint32_t setting(const char* variable, uint32_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? static_cast<uint32_t>(std::strtoul(text, nullptr, 10)) : otherwise;
}

}  // namespace fake
