#include "origin/autograd.h"

#include <dlfcn.h>
#include <link.h>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <memory>

#include "cupti/redirect.h"
#include "origin/memory_reader.h"
#include "session.h"

namespace stepscope::collector {
namespace {

constexpr int kLastKnownMinor = 16;
constexpr int kFirstMinorThatCountsInNodes = 13;

// What get_current_node() returns from then on, under the same symbol: a c10::intrusive_ptr. The
// engine holds two more while a node runs, so ours is never one that frees anything.
class CountedNode {
 public:
  CountedNode(const CountedNode&) = delete;
  CountedNode& operator=(const CountedNode&) = delete;
  ~CountedNode() {
    if (node_ != nullptr) reinterpret_cast<std::atomic<uint64_t>*>(node_ + 8)->fetch_sub(1);
  }

  const char* get() const { return node_; }

 private:
  char* node_ = nullptr;
};

struct NodeNumbers {
  uint64_t number = 0;
  uint64_t thread = 0;
};

// The offsets are from torch/csrc/autograd/function.h, and later node.h.
template <typename Pointer, int kNumberInNode>
std::optional<NodeNumbers> numbers_of_running_node(void* get_current_node) {
  const Pointer node = reinterpret_cast<Pointer (*)()>(get_current_node)();
  if (node.get() == nullptr) return std::nullopt;
  return NodeNumbers{field_of(node.get(), kNumberInNode), field_of(node.get(), kNumberInNode + 24)};
}

uint64_t (*take_number)() = nullptr;
void (*node_listener)(uint64_t) = nullptr;

uint64_t take_number_and_tell() {
  if (Session::is_dormant()) return take_number();
  const uint64_t number = take_number();
  node_listener(number);
  return number;
}

// Each thread counts its own nodes.
uint64_t node_key(uint64_t number, uint64_t thread) {
  return number + mix(0, thread);
}

// Conda keeps the libraries apart from the Python package, but never its extension module.
std::string folder_of_torch_package() {
  std::string folder;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        const std::string_view path = object->dlpi_name;
        if (path.find("/torch/_C.") == std::string_view::npos) return 0;
        *static_cast<std::string*>(found) = path.substr(0, path.rfind('/'));
        return 1;
      },
      &folder);
  return folder;
}

// From the package's version.py, or the file that libtorch has in its place.
std::string torch_version_beside(void* library) {
  const link_map* object = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object)) != 0) return {};
  const std::string path = object->l_name;
  std::string folder = folder_of_torch_package();
  if (folder.empty()) folder = path.substr(0, path.rfind('/')) + "/..";
  for (const char* name : {"/version.py", "/build-version"}) {
    std::FILE* file = std::fopen((folder + name).c_str(), "re");
    if (file == nullptr) continue;
    std::string text(1024, '\0');
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
    const size_t assignment = text.find("__version__ =");
    const size_t start =
        text.find_first_of("0123456789", assignment == std::string::npos ? 0 : assignment);
    if (start != std::string::npos)
      return text.substr(start, text.find_first_of("'\"\n", start) - start);
  }
  return {};
}

}  // namespace

std::optional<Autograd> Autograd::find(void (*on_new_node)(uint64_t), std::string& problem) {
  void* torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch == nullptr) return std::nullopt;
  const std::string version = torch_version_beside(torch);
  int minor = -1;
  if (version.starts_with("2."))
    std::from_chars(&version[2], version.data() + version.size(), minor);

  Autograd autograd;
  autograd.running_node_ = dlsym(torch, "_ZN5torch8autograd16get_current_nodeEv");
  autograd.counts_in_nodes_ = minor >= kFirstMinorThatCountsInNodes;
  autograd.thread_number_ = reinterpret_cast<decltype(thread_number_)>(
      dlsym(torch, "_ZN2at14RecordFunction15currentThreadIdEv"));
  constexpr const char* kTakeNumber = "_ZN2at15sequence_number17get_and_incrementEv";
  void* const original = dlsym(torch, kTakeNumber);
  if (minor < 0 || minor > kLastKnownMinor || autograd.running_node_ == nullptr ||
      autograd.thread_number_ == nullptr || original == nullptr) {
    problem = "PyTorch " + (version.empty() ? "of an unknown version" : version) +
              " is not among the versions that can be followed, 2.0 to 2.16";
    return std::nullopt;
  }
  autograd.nodes_.resize(kNodesRemembered);
  take_number = reinterpret_cast<decltype(take_number)>(original);
  node_listener = on_new_node;
  const Redirect redirect{kTakeNumber, original, reinterpret_cast<void*>(&take_number_and_tell)};
  redirect_exports(torch, {&redirect, 1});
  redirect_import(torch, kTakeNumber, redirect.replacement);
  return autograd;
}

void Autograd::remember(uint64_t number, uint32_t frame) {
  const uint64_t key = node_key(number, thread_number_());
  nodes_[place_of(key)] = {key, frame};
}

std::optional<uint32_t> Autograd::forward_frame_of_running_node() const {
  thread_local uint32_t last_frame = 0;
  const std::optional<NodeNumbers> node =
      counts_in_nodes_ ? numbers_of_running_node<CountedNode, 16>(running_node_)
                       : numbers_of_running_node<std::shared_ptr<char>, 24>(running_node_);
  if (!node) return std::nullopt;
  // The node that adds to a parameter's gradient has no number. It runs right after its maker.
  if (node->number == UINT64_MAX) return last_frame;
  const uint64_t key = node_key(node->number, node->thread);
  const Node& known = nodes_[place_of(key)];
  return last_frame = known.key == key ? known.frame : 0;
}

}  // namespace stepscope::collector
