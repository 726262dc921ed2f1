#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

// One spelling for a name that tools demangle in different ways: for matching, not for reading.
std::string canonical_kernel_name(std::string_view name);

// What a person would call the kernel: no namespaces or parameters, and of the template arguments
// only what tells it apart, such as ATen's functor. Tools agree on it; two kernels may share it.
std::string short_kernel_name(std::string_view name);

// The bare identifier, which is what `ncu --kernel-name` matches.
std::string kernel_function_name(std::string_view name);

// The size of the first number type that the name mentions, as in `<float>` or `_bf16_`.
std::optional<int> element_bytes_in_name(std::string_view name);

}  // namespace stepscope
