#include "base/utf8.h"

#include <algorithm>
#include <cctype>
#include <cstdint>

namespace stepscope {
namespace {

bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

}  // namespace

size_t utf8_character_bytes(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < bytes ||
      !std::ranges::all_of(text.substr(1, bytes - 1), is_continuation_byte)) {
    return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool surrogate = lead == 0xED && second >= 0xA0;
  const bool beyond_unicode = lead == 0xF4 && second >= 0x90;
  return overlong || surrogate || beyond_unicode ? 0 : bytes;
}

bool is_valid_utf8(std::string_view text) {
  while (const size_t bytes = utf8_character_bytes(text)) text.remove_prefix(bytes);
  return text.empty();
}

std::string to_valid_utf8(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const size_t bytes = utf8_character_bytes(text);
    valid += bytes > 0 ? text.substr(0, bytes) : "\uFFFD";
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return valid;
}

size_t display_width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation_byte);
}

std::string ellipsize(std::string_view text, size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  size_t end = 0;
  for (size_t kept = 0; kept + 1 < columns; ++kept) {
    ++end;
    while (end < text.size() && is_continuation_byte(text[end])) ++end;
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string ascii_lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

}  // namespace stepscope
