#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stepscope::collector {

// Ties PyTorch's backward pass to its forward lines. Each node of the autograd graph takes a number
// when its forward operation makes it, and carries that when the backward pass runs it. This rests
// on PyTorch's internals, so it is used only with the versions that are known to have them.
class Autograd {
 public:
  // `on_new_node` is called on the thread that makes a node. Nothing if PyTorch
  // is not loaded, or if `problem` says why it cannot be followed.
  static std::optional<Autograd> find(void (*on_new_node)(uint64_t number), std::string& problem);

  // These two are for one thread at a time.
  void remember(uint64_t number, uint32_t frame);
  // Nothing outside the backward pass.
  std::optional<uint32_t> forward_frame_of_running_node() const;

 private:
  struct Node {
    uint64_t key = 0;
    uint32_t frame = 0;
  };

  static constexpr size_t kNodesRemembered = 1 << 18;

  static size_t place_of(uint64_t key) { return key % kNodesRemembered; }

  void* running_node_ = nullptr;  // A function, whose type depends on the version.
  bool counts_in_nodes_ = false;
  uint64_t (*thread_number_)() = nullptr;
  std::vector<Node> nodes_;  // The latest, as a ring.
};

}  // namespace stepscope::collector
