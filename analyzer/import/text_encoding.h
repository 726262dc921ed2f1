#pragma once

#include "import/byte_source.h"

namespace stepscope {

// Converts UTF-16 and UTF-32, which PowerShell and some editors save, and passes all else through.
std::unique_ptr<PeekableSource> as_utf8(std::unique_ptr<PeekableSource> source);

// A surrogate or a value beyond Unicode becomes U+FFFD.
void append_utf8(std::string& text, char32_t code_point);

inline bool is_high_surrogate(char32_t unit) {
  return unit >= 0xD800 && unit < 0xDC00;
}

inline bool is_low_surrogate(char32_t unit) {
  return unit >= 0xDC00 && unit < 0xE000;
}

inline char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

}  // namespace stepscope
