#include "model/names/name_tokens.h"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

namespace stepscope {
namespace {

using Tokens = std::vector<std::string>;

bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

bool is_word_character(char character) {
  const auto lower = static_cast<char>(character | ' ');
  return is_digit(character) || (lower >= 'a' && lower <= 'z') || character == '_' ||
         character == '$' || static_cast<unsigned char>(character) >= 0x80;
}

// For symbols that the demangler does not know: "_ZN2ck6kernelI…" gives "ck::kernel".
std::string leading_names_of(std::string_view symbol) {
  std::string names;
  std::string_view rest = symbol.substr(symbol.starts_with("_ZN") ? 3 : 2);
  while (true) {
    size_t length = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    if (error != std::errc() || length == 0) break;
    rest.remove_prefix(end - rest.data());
    if (length > rest.size()) break;
    if (!rest.starts_with("_GLOBAL__N")) {
      names += (names.empty() ? "" : "::") + std::string(rest.substr(0, length));
    }
    rest.remove_prefix(length);
  }
  // ck_tile launches everything through one entry point, so its first argument is the real name.
  if (!names.empty() && rest.starts_with('I')) {
    const size_t argument = rest.find("NS_");
    if (argument < 8) {
      names += "<" + leading_names_of("_ZN" + std::string(rest.substr(argument + 3, 100))) + ">";
    }
  }
  return names.empty() ? std::string(symbol) : names;
}

std::string demangled(std::string_view name) {
  for (const std::string_view rocm_suffix : {" [clone .kd]", ".kd"}) {
    if (name.ends_with(rocm_suffix)) name.remove_suffix(rocm_suffix.size());
  }
  std::string text(name);
  if (!text.starts_with("_Z")) return text;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : leading_names_of(text);
}

bool looks_like_cpp(std::string_view name) {
  const size_t open = name.find_first_of("(<");
  const bool has_list = open != std::string_view::npos && open > 0 && name[open - 1] != ' ' &&
                        (name.ends_with(')') || name.ends_with('>'));
  return has_list || name.starts_with("void ") || name.find("::") != std::string_view::npos;
}

Tokens split_tokens(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    size_t length = text.starts_with("::") ? 2 : 1;
    if (is_word_character(text[0])) {
      length = std::ranges::find_if_not(text, is_word_character) - text.begin();
    }
    bool keep = text[0] != ' ' && text.substr(0, length) != "const";
    for (const std::string_view anonymous : {"(anonymous namespace)::", "<unnamed>::"}) {
      if (!text.starts_with(anonymous)) continue;
      length = anonymous.size();
      keep = false;
    }
    if (keep) tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

// The position of the ")" that closes the "(" at `open`, or the last position.
size_t closing_parenthesis(const Tokens& tokens, size_t open) {
  int depth = 0;
  for (size_t at = open; at < tokens.size(); ++at) {
    if (tokens[at] == "(") ++depth;
    if (tokens[at] == ")" && --depth == 0) return at;
  }
  return tokens.size() - 1;
}

std::string without_type_suffix(std::string token) {
  const size_t digits = token.find_first_not_of("0123456789");
  if (digits > 0 && digits != std::string::npos &&
      token.find_first_not_of("ul", digits) == std::string::npos) {
    token.resize(digits);
  }
  return token;
}

// Copies or drops what stands in parentheses at `open`. Returns the last position that it used.
size_t take_parentheses(const Tokens& tokens, size_t open, Tokens& kept) {
  const size_t close = closing_parenthesis(tokens, open);
  const std::string_view before = kept.empty() ? std::string_view() : kept.back();
  if (before == "lambda") {
    kept.insert(kept.end(), &tokens[open], &tokens[close] + 1);
  } else if (before == "decltype" && close == open + 2 && tokens[open + 1] == "nullptr") {
    kept.pop_back();
    kept.insert(kept.end(), {"std", "::", "nullptr_t"});
  } else if (close == open + 3 && tokens[open + 1] == "instance") {
    kept.insert(kept.end(), {"#", tokens[open + 2]});
  } else if (close == open + 2 && tokens[open + 1] == "bool" && close + 1 < tokens.size() &&
             is_digit(tokens[close + 1][0])) {
    kept.emplace_back(tokens[close + 1] == "0" ? "false" : "true");
    return close + 1;
  }
  return close;
}

Tokens without_spelling(const Tokens& tokens) {
  Tokens kept;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    if (token == "(") {
      at = take_parentheses(tokens, at, kept);
    } else if (token == "[" || token == "]") {
      kept.emplace_back(token == "[" ? "{" : "}");
    } else if (token != "void" || at + 1 == tokens.size() || !is_word(tokens[at + 1])) {
      kept.push_back(without_type_suffix(token));
    }
  }
  return kept;
}

// Two names side by side, outside all brackets, are a return type and a function.
void drop_return_type(Tokens& tokens) {
  size_t first = 0;
  int depth = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    if (token == "<" || token == "(") ++depth;
    if (token == ">" || token == ")") --depth;
    if (depth == 0 && at > 0 && is_word(token) &&
        (is_word(tokens[at - 1]) || tokens[at - 1] == ">")) {
      first = at;
    }
  }
  tokens.erase(tokens.begin(), tokens.begin() + static_cast<std::ptrdiff_t>(first));
}

}  // namespace

bool is_word(std::string_view token) {
  return !token.empty() && is_word_character(token[0]);
}

std::vector<std::string> name_tokens(std::string_view name) {
  std::string text = demangled(name);
  if (!looks_like_cpp(text)) return {std::move(text)};
  Tokens tokens = without_spelling(split_tokens(text));
  drop_return_type(tokens);
  if (tokens.empty() || !is_word(tokens[0])) return {std::move(text)};
  return tokens;
}

std::string join_tokens(std::span<const std::string> tokens) {
  std::string text;
  for (const std::string& token : tokens) {
    if (!text.empty() && is_word_character(text.back()) && is_word(token)) text += ' ';
    text += token;
  }
  return text;
}

}  // namespace stepscope
