#include "origin/python_stacks.h"

#include <pthread.h>
#include <algorithm>

namespace stepscope::collector {
namespace {

constexpr uintptr_t kTagBits = 3;  // From 3.14, a frame's references have them.

constexpr int kDeepestStack = 2000;
constexpr uint8_t kFirstOwnerInC = 3;
constexpr int kWalksChecked = 16;

using StructCopy = std::array<char, 352>;

const char* view_of(uintptr_t address, size_t bytes, StructCopy& copy, MemoryReader& memory) {
  if (memory.trusts() && address != 0) return reinterpret_cast<const char*>(address);
  memory.copy(address, copy.data(), bytes);
  return copy.data();
}

}  // namespace

uintptr_t PythonStacks::own_state() const {
  if (has_given_up_ || !is_running()) return 0;
  return reinterpret_cast<uintptr_t>(python_.state_of_this_thread());
}

bool PythonStacks::read_code(const char* frame, RawFrame& raw, MemoryReader& memory) const {
  const int growth = layout_.header_growth;
  StructCopy copy;
  const char* code = view_of(raw.code, growth + layout_.code_bytes, copy, memory);
  if (field_of(code, layout_.type_of_object()) != python_.code_type) return false;

  raw.code_key = mix(raw.code, field_of<uint32_t>(code, growth + layout_.code_first_line));
  if (layout_.code_version != 0) {
    raw.code_key = mix(raw.code_key, field_of<uint32_t>(code, growth + layout_.code_version));
  } else {
    // Generated code comes and goes. Its files differ in their ends, and so do its line tables.
    const uintptr_t file = field_of(code, layout_.code_file);
    const uintptr_t table = field_of(code, layout_.code_line_table);
    const auto last_word = [&](uintptr_t object, int text) {
      return memory.at(object + text + memory.at(object + layout_.size_of_object()) - 8);
    };
    raw.code_key = mix(mix(raw.code_key, last_word(file, layout_.ascii_text)),
                       last_word(table, 32) + field_of(code, layout_.code_name));
  }

  if (layout_.minor == 10) {
    raw.offset = 2 * int64_t{field_of<int32_t>(frame, layout_.frame_position)};
    return true;
  }
  uintptr_t bytecode = raw.code + growth + layout_.code_bytes;
  if (layout_.frame_bytecode_copy != 0) {
    const uintptr_t copies = field_of(code, growth + layout_.code_bytes - 8);
    const int64_t index = field_of<int32_t>(frame, layout_.frame_bytecode_copy);
    if (index != 0) bytecode = memory.at(copies + 8 * (1 + index));
  }
  raw.offset = static_cast<int64_t>(field_of(frame, layout_.frame_position) - bytecode);
  return raw.offset >= -2 && raw.offset <= 2 * field_of<int64_t>(code, layout_.size_of_object());
}

uintptr_t PythonStacks::module_in(const RawFrame& raw, MemoryReader& memory) const {
  if (raw.code != module_call_codes_[0] && raw.code != module_call_codes_[1]) return 0;
  const uintptr_t self = memory.at(raw.first_local) & ~kTagBits;
  // Where a closure takes it, the frame around has it too.
  return self == 0 || memory.at(self + layout_.type_of_object()) == python_.cell_type ? 0 : self;
}

uintptr_t PythonStacks::top_frame_of(uintptr_t state, MemoryReader& memory) const {
  const uintptr_t top = memory.at(state + layout_.top_frame);
  return top != 0 && layout_.top_frame_in_cframe >= 0 ? memory.at(top + layout_.top_frame_in_cframe)
                                                      : top;
}

std::optional<uint64_t> PythonStacks::walk(uintptr_t state, MemoryReader& memory,
                                           std::vector<RawFrame>* frames) const {
  if (frames != nullptr) frames->clear();
  uint64_t key = 0;
  uintptr_t address = top_frame_of(state, memory);
  for (int depth = 0; address != 0 && depth < kDeepestStack; ++depth) {
    StructCopy copy;
    const char* frame = view_of(address, layout_.frame_locals, copy, memory);
    RawFrame raw{.code = field_of(frame, layout_.frame_code) & ~kTagBits,
                 .first_local = address + layout_.frame_locals};
    address = field_of(frame, layout_.frame_caller);
    if (layout_.frame_owner != 0 && field_of<uint8_t>(frame, layout_.frame_owner) >= kFirstOwnerInC)
      continue;
    if (!read_code(frame, raw, memory)) return std::nullopt;
    key = mix(key + raw.offset, raw.code_key);
    if (const uintptr_t module = module_in(raw, memory))
      key = mix(key + module, memory.at(module + layout_.type_of_object()));
    if (frames != nullptr) frames->push_back(raw);
  }
  return memory.has_failed() ? std::nullopt : std::optional(key);
}

// It runs thousands of times a step, so it reads as little as it can. From 3.12, the address of an
// instruction and the version of its code tell a line.
uint64_t PythonStacks::key_of_own_stack(uintptr_t state) const {
  MemoryReader memory(/*trusts=*/true);
  if (layout_.code_version == 0) return walk(state, memory, nullptr).value_or(0);
  uint64_t key = 0;
  const auto* frame = reinterpret_cast<const char*>(top_frame_of(state, memory));
  for (int depth = 0; frame != nullptr && depth < kDeepestStack; ++depth) {
    if (field_of<uint8_t>(frame, layout_.frame_owner) < kFirstOwnerInC) {
      const RawFrame raw{.code = field_of(frame, layout_.frame_code) & ~kTagBits,
                         .first_local = reinterpret_cast<uintptr_t>(frame) + layout_.frame_locals};
      const uint64_t version =
          memory.at<uint32_t>(raw.code + layout_.header_growth + layout_.code_version);
      key = mix(key + version, field_of(frame, layout_.frame_position));
      if (const uintptr_t module = module_in(raw, memory))
        key = mix(key + module, memory.at(module + layout_.type_of_object()));
    }
    frame = field_of<const char*>(frame, layout_.frame_caller);
  }
  return key;
}

const PythonStacks::Code& PythonStacks::code_of(const RawFrame& raw, MemoryReader& memory) {
  if (const auto known = codes_.find(raw.code_key); known != codes_.end()) return known->second;
  const PythonObjects objects(layout_, memory);
  const uintptr_t fields = raw.code + layout_.header_growth;
  const std::string file = objects.text_of(memory.at(fields + layout_.code_file));
  const std::string function = objects.text_of(memory.at(fields + layout_.code_name));
  if (file.ends_with("torch/nn/modules/module.py")) {
    if (function == "_wrapped_call_impl") module_call_codes_[0] = raw.code;
    if (function == "_call_impl") module_call_codes_[1] = raw.code;
  }
  limit_size(codes_, 1 << 15);
  return codes_[raw.code_key] = {file + '\0' + function + '\0',
                                 objects.bytes_of(memory.at(fields + layout_.code_line_table)),
                                 memory.at<int32_t>(fields + layout_.code_first_line)};
}

uint32_t PythonStacks::id_of_walked(uint64_t key, MemoryReader& memory) {
  if (frames_.empty()) return 0;
  if (const uint32_t known = ids_[key]) return known;
  uint32_t id = 0;
  uintptr_t outer_module = 0;
  uint64_t outer_key = 0;
  std::reverse(frames_.begin(), frames_.end());
  for (const RawFrame& raw : frames_) {
    const Code& code = code_of(raw, memory);
    // From 3.13, the call of a class leaves a frame of the interpreter's own.
    if (code.file_and_function.starts_with(std::string_view("__init__\0", 9))) continue;
    const uintptr_t module = module_in(raw, memory);
    const bool enters_module = module != 0 && module != outer_module;
    outer_key = mix(mix(outer_key + raw.offset, raw.code_key) + module,
                    enters_module ? memory.at(module + layout_.type_of_object()) : 0);
    uint32_t& known = ids_[~outer_key];
    if (known == 0) {
      std::string text = code.file_and_function;
      if (enters_module) {
        text += PythonObjects(layout_, memory).class_name_of(module) + '\0';
        if (outer_module != 0) text += module_paths_.path_between(outer_module, module);
      }
      if (memory.has_failed()) return 0;
      const int line = python_line_at(layout_.minor, code.line_table, code.first_line, raw.offset);
      known = book_.id_of({.caller = id, .line = line != 0 ? line : code.first_line}, text);
    }
    id = known;
    if (enters_module) outer_module = module;
  }
  return ids_[key] = id;
}

uint32_t PythonStacks::own_frame(uintptr_t state) {
  if (checked_walks_ < kWalksChecked) return learn_own_frame(state);
  const uint64_t key = key_of_own_stack(state);
  if (key == 0) return 0;
  if (const uint32_t known = ids_[key]) return known;
  const uint32_t id = learn_own_frame(state);
  return ids_[key] = id;
}

// The first walks go through the kernel where it lets us, so that a wrong layout does no harm.
[[gnu::noinline]] uint32_t PythonStacks::learn_own_frame(uintptr_t state) {
  const bool checks =
      checked_walks_ < kWalksChecked && MemoryReader(/*trusts=*/false).at(python_.code_type) != 0;
  MemoryReader memory(/*trusts=*/!checks);
  const std::optional<uint64_t> key = walk(state, memory, &frames_);
  if (checked_walks_ < kWalksChecked) {
    has_given_up_ = !key || memory.at(state + layout_.thread_id) != pthread_self();
    checked_walks_ += frames_.empty() ? 0 : 1;
  }
  return key && !has_given_up_ ? id_of_walked(*key, memory) : 0;
}

std::optional<uint32_t> PythonStacks::frame_of_other(uintptr_t state, uintptr_t pthread) {
  MemoryReader memory(/*trusts=*/false);
  if (has_given_up_ || !is_running() || memory.at(state + layout_.thread_id) != pthread)
    return std::nullopt;
  const std::optional<uint64_t> key = walk(state, memory, &frames_);
  return key ? id_of_walked(*key, memory) : 0;
}

std::vector<std::string> PythonStacks::lines_of_other(uintptr_t state, uintptr_t pthread) {
  MemoryReader memory(/*trusts=*/false);
  std::vector<std::string> lines;
  if (!is_running() || memory.at(state + layout_.thread_id) != pthread ||
      !walk(state, memory, &frames_))
    return lines;
  for (const RawFrame& raw : frames_) {
    const Code& code = code_of(raw, memory);
    const std::string file = code.file_and_function.substr(0, code.file_and_function.find('\0'));
    if (file == "__init__") continue;
    const int line = python_line_at(layout_.minor, code.line_table, code.first_line, raw.offset);
    lines.push_back(file + ':' + std::to_string(line != 0 ? line : code.first_line) + " in " +
                    &code.file_and_function[file.size() + 1]);
  }
  return lines;
}

}  // namespace stepscope::collector
