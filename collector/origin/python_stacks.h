#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "origin/module_paths.h"
#include "origin/origin_book.h"
#include "origin/python_layout.h"

namespace stepscope::collector {

// Turns a thread's Python stack into the id of its innermost frame. A thread's frames stand still
// while it is in a CUDA call, so it reads its own without the GIL. A stack that was seen before
// costs one walk and one look-up. For one thread at a time.
class PythonStacks {
 public:
  PythonStacks(const Python& python, OriginBook& book) : python_(python), book_(book) {}

  bool is_running() const { return python_.is_running() != 0; }
  // Whether the first stacks showed that the interpreter is not laid out as its version says.
  bool has_given_up() const { return has_given_up_; }

  // 0 unless this thread runs Python code.
  uintptr_t own_state() const;
  uint32_t own_frame(uintptr_t state);
  // That thread runs on meanwhile, so this may fail. Nothing if the state is no longer its own.
  std::optional<uint32_t> frame_of_other(uintptr_t state, uintptr_t pthread);
  // The same as "file:line in function", innermost first. Empty if it fails.
  std::vector<std::string> lines_of_other(uintptr_t state, uintptr_t pthread);

 private:
  struct RawFrame {
    uintptr_t code = 0;
    uint64_t code_key = 0;  // Tells it from other code that had the same address.
    int64_t offset = 0;
    uintptr_t first_local = 0;  // Its address.
  };
  struct Code {
    std::string file_and_function;
    std::string line_table;
    int first_line = 0;
  };

  // Returns a key for all the frames, or nothing if they make no sense. `frames` may be null, and
  // otherwise gets them, innermost first.
  std::optional<uint64_t> walk(uintptr_t state, MemoryReader& memory,
                               std::vector<RawFrame>* frames) const;
  uint64_t key_of_own_stack(uintptr_t state) const;
  uint32_t learn_own_frame(uintptr_t state);
  uintptr_t top_frame_of(uintptr_t state, MemoryReader& memory) const;
  bool read_code(const char* frame, RawFrame& raw, MemoryReader& memory) const;
  uintptr_t module_in(const RawFrame& raw, MemoryReader& memory) const;
  const Code& code_of(const RawFrame& raw, MemoryReader& memory);
  uint32_t id_of_walked(uint64_t key, MemoryReader& memory);

  const Python python_;
  const PythonLayout& layout_ = python_.layout;
  OriginBook& book_;
  ModulePaths module_paths_{layout_};
  std::vector<RawFrame> frames_;
  std::array<uintptr_t, 2> module_call_codes_{};  // Their first argument is the module.
  std::unordered_map<uint64_t, Code> codes_;
  IdTable ids_;
  int checked_walks_ = 0;
  bool has_given_up_ = false;
};

}  // namespace stepscope::collector
