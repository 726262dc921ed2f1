#include "origin/native_stacks.h"

#include <link.h>
#include <pthread.h>
#include <unwind.h>
#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <ranges>
#include <span>

#include "guest.h"
#include "origin/memory_reader.h"

namespace stepscope::collector {
namespace {

using LoadedModules = std::vector<std::pair<spool::Module, std::string>>;

int add_loaded_module(dl_phdr_info* object, size_t, void* list) noexcept {
  spool::Module module{.bias = object->dlpi_addr, .start = UINT64_MAX, .end = 0};
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    module.start = std::min(module.start, module.bias + segment.p_vaddr);
    module.end = std::max(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
  }
  guarded([&] { static_cast<LoadedModules*>(list)->emplace_back(module, object->dlpi_name); });
  return 0;
}

}  // namespace

std::vector<NativeFrame> unwind_own_stack() {
  constexpr size_t kDeepestStack = 128;
  std::vector<NativeFrame> frames;
  frames.reserve(kDeepestStack);
  const auto add = [](_Unwind_Context* context, void* argument) {
    auto& found = *static_cast<std::vector<NativeFrame>*>(argument);
    const uint64_t address = _Unwind_GetIP(context);
    if (address != 0) found.push_back({address, _Unwind_GetCFA(context) - sizeof address});
    return found.size() < kDeepestStack ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(add, &frames);
  if (!frames.empty()) frames.erase(frames.begin());
  return frames;
}

void LoadedLibraries::describe_new() {
  LoadedModules modules;
  dl_iterate_phdr(add_loaded_module, &modules);
  for (const auto& [module, name] : modules) {
    if (!described_.emplace(module.start, name).second) continue;
    std::array<char, PATH_MAX> path{};
    const bool found = realpath(name.empty() ? "/proc/self/exe" : name.c_str(), path.data());
    writer_.describe(module, {found ? path.data() : name});
  }
}

[[gnu::noinline]] uint32_t NativeStacks::own_frame() {
  // A program whose stacks never repeat is sampled instead.
  constexpr int64_t kFreeUnwindings = 20'000;
  constexpr int64_t kCallsPerUnwinding = 50;
  ++calls_;
  // A thread's handle lies at the top of its stack, so slots that were found under it exist.
  const uint64_t start =
      mix(pthread_self(), reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  uint64_t key = start;
  for (auto link = links_.find(key); link != links_.end(); link = links_.find(key)) {
    if (link->second.next_slot == 0) return link->second.id;
    key = mix(key, *reinterpret_cast<const volatile uint64_t*>(link->second.next_slot));
  }
  if (unwindings_ > kFreeUnwindings + calls_ / kCallsPerUnwinding) return 0;
  ++unwindings_;

  std::vector<NativeFrame> frames = unwind_own_stack();
  if (frames.empty()) return 0;
  frames.erase(frames.begin());  // That slot is gone already.
  libraries_.describe_new();
  uint32_t id = 0;
  for (const NativeFrame& frame : std::views::reverse(frames))
    id = book_.id_of({.return_address = frame.return_address, .caller = id}, {});
  limit_size(links_);
  key = start;
  for (const NativeFrame& frame : frames) {
    links_[key].next_slot = frame.slot;
    key = mix(key, frame.return_address);
  }
  links_[key] = {0, id};
  return id;
}

}  // namespace stepscope::collector
