// What the collector uses of libtorch and cuBLAS, under their real symbols. It is built as each.
#include <cstdint>
#include <cstdlib>
#include <memory>

#pragma GCC visibility push(default)

namespace torch::autograd {

#ifdef COUNTS_IN_NODES  // As from PyTorch 2.13.

struct Node {
  virtual ~Node() {
    if (references != 2) std::abort();
  }

  uint64_t references = 2;
  uint64_t number = 0;
  uint64_t depth = 0;
  bool has_parent = false;
  uint64_t thread = 1;
};

struct NodePointer {
  explicit NodePointer(Node* to) : node(to) {
    if (node != nullptr) ++node->references;
  }
  ~NodePointer() { std::abort(); }  // The collector has its own.

  Node* node;
};

#else

struct Node : std::enable_shared_from_this<Node> {
  virtual ~Node() = default;

  uint64_t number = 0;
  uint64_t depth = 0;
  bool has_parent = false;
  uint64_t thread = 1;
};

#endif

thread_local std::shared_ptr<Node> running_node;

auto get_current_node() {
#ifdef COUNTS_IN_NODES
  return NodePointer(running_node.get());
#else
  return running_node;
#endif
}

}  // namespace torch::autograd

namespace at {

struct RecordFunction {
  static uint64_t currentThreadId();  // NOLINT(readability-identifier-naming)
};

uint64_t RecordFunction::currentThreadId() {
  return 1;
}

namespace sequence_number {
[[gnu::noinline, gnu::weak]] uint64_t get_and_increment() {
  static uint64_t next = 0;
  return next++;
}
}  // namespace sequence_number

}  // namespace at

extern "C" {

uint64_t make_node() {
  return at::sequence_number::get_and_increment();
}

void run_node(uint64_t number) {
  torch::autograd::running_node = std::make_shared<torch::autograd::Node>();
  torch::autograd::running_node->number = number;
}

// The handle stands for the kernels that it would launch.
// NOLINTNEXTLINE(readability-identifier-naming)
int cublasGemmEx(void (*launch)()) {
  launch();
  return 0;
}

}  // extern "C"

#pragma GCC visibility pop
