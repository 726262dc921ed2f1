#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope {

// A kernel's name as words and punctuation, without what demanglers disagree on: return types,
// parameter lists, anonymous namespaces, `const`, and the types of constants. A name that is not
// C++ is one token.
std::vector<std::string> name_tokens(std::string_view name);

std::string join_tokens(std::span<const std::string> tokens);

// Whether the token is an identifier or a number.
bool is_word(std::string_view token);

}  // namespace stepscope
