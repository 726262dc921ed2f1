#include "origin/python_layout.h"

#include <dlfcn.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "origin/memory_reader.h"

namespace stepscope::collector {
namespace {

// clang-format off
constexpr auto kPythonLayouts = std::to_array<PythonLayout>({
    //   thread        frame                 code                          text
    {10, 176, 24, -1,  24, 32, 96, 0,  352,  40, 0,  104, 112, 120, 176,   48},
    {11, 152, 56, 8,   48, 32, 56, 69, 72,   72, 0,  112, 120, 136, 184,   48},
    {12, 136, 56, 0,   8,  0,  56, 70, 72,   68, 92, 112, 120, 136, 192,   40},
    {13, 152, 72, -1,  8,  0,  56, 70, 72,   68, 92, 112, 120, 136, 200,   40},
    {14, 152, 72, -1,  8,  0,  56, 74, 80,   68, 92, 112, 120, 136, 208,   40},
    {15, 176, 72, -1,  8,  0,  56, 74, 80,   68, 92, 112, 120, 136, 208,   40},
});
// clang-format on

void make_free_threaded(PythonLayout& layout) {
  layout.header_growth = 16;
  if (layout.minor < 14) return;
  layout.frame_bytecode_copy = 72;
  layout.frame_owner += 4;
  layout.code_bytes += 8;
}

}  // namespace

std::optional<Python> Python::find(std::string& problem) {
  const auto get_version =
      reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  if (get_version == nullptr) return std::nullopt;
  const std::string_view version = get_version();
  const std::string name = "Python " + std::string(version.substr(0, version.find(' ')));
  int minor = 0;
  if (version.starts_with("3.")) std::from_chars(&version[2], version.end(), minor);
  const auto* known = std::ranges::find(kPythonLayouts, minor, &PythonLayout::minor);
  const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") != nullptr;
  if (known == kPythonLayouts.end() || (is_free_threaded && minor > 14)) {
    problem =
        name +
        " is not among the versions that can be read: 3.10 to 3.15, or to 3.14 if free-threaded";
    return std::nullopt;
  }

  Python python{*known, reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized")),
                reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState")),
                reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "PyCode_Type")),
                reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "PyCell_Type"))};
  if (is_free_threaded) make_free_threaded(python.layout);
  constexpr int kInstanceBytesInType = 32;
  const int growth = python.layout.header_growth;
  if (python.is_running != nullptr && python.state_of_this_thread != nullptr &&
      python.code_type != 0 && dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") == nullptr &&
      field_of<int64_t>(reinterpret_cast<void*>(python.code_type), kInstanceBytesInType + growth) ==
          python.layout.code_bytes + growth) {
    return python;
  }
  problem = "this build of " + name + " is laid out differently, as a debug build is";
  return std::nullopt;
}

}  // namespace stepscope::collector
