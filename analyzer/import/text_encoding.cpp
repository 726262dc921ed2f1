#include "import/text_encoding.h"

#include <array>
#include <utility>
#include <vector>

namespace stepscope {
namespace {

struct WideEncoding {
  size_t unit_bytes = 0;
  bool big_endian = false;

  char32_t unit_at(std::string_view bytes) const {
    char32_t unit = 0;
    for (size_t index = 0; index < unit_bytes; ++index) {
      unit = unit << 8 | static_cast<uint8_t>(bytes[big_endian ? index : unit_bytes - 1 - index]);
    }
    return unit;
  }

  // JSON begins with ASCII, which tells the encoding even without a byte order mark.
  bool fits(std::string_view head) const {
    if (head.size() < 2 * unit_bytes) return false;
    const auto is_ascii = [](char32_t unit) { return unit > 0 && unit < 0x80; };
    const char32_t first = unit_at(head);
    return (first == 0xFEFF || is_ascii(first)) && is_ascii(unit_at(head.substr(unit_bytes)));
  }
};

class WideTextSource final : public ByteSource {
 public:
  WideTextSource(std::unique_ptr<ByteSource> wide, WideEncoding encoding)
      : wide_(std::move(wide)), encoding_(encoding) {}

  size_t read(std::span<char> buffer) override {
    while (converted_.size() < buffer.size() && convert_more()) {
    }
    const size_t copied = converted_.copy(buffer.data(), buffer.size());
    converted_.erase(0, copied);
    return copied;
  }

  uint64_t file_bytes_read() const override { return wide_->file_bytes_read(); }
  std::string damage() const override { return wide_->damage(); }

 private:
  bool convert_more() {
    const size_t filled = wide_->read(units_);
    for (size_t at = 0; at + encoding_.unit_bytes <= filled; at += encoding_.unit_bytes) {
      convert(encoding_.unit_at({&units_[at], encoding_.unit_bytes}));
    }
    return filled > 0;
  }

  void convert(char32_t unit) {
    if (const char32_t high = std::exchange(high_surrogate_, 0); high != 0) {
      append_utf8(converted_, is_low_surrogate(unit) ? join_surrogates(high, unit) : high);
      if (is_low_surrogate(unit)) return;
    }
    if (is_high_surrogate(unit)) {
      high_surrogate_ = unit;
    } else {
      append_utf8(converted_, unit);
    }
  }

  std::unique_ptr<ByteSource> wide_;
  WideEncoding encoding_;
  std::vector<char> units_ = std::vector<char>(64 << 10);
  char32_t high_surrogate_ = 0;
  std::string converted_;
};

}  // namespace

std::unique_ptr<PeekableSource> as_utf8(std::unique_ptr<PeekableSource> source) {
  constexpr std::array<WideEncoding, 4> kEncodings{{{4, false}, {4, true}, {2, false}, {2, true}}};
  for (const WideEncoding& encoding : kEncodings) {
    if (!encoding.fits(source->head())) continue;
    return std::make_unique<PeekableSource>(
        std::make_unique<WideTextSource>(std::move(source), encoding));
  }
  return source;
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  if (code_point > 0x10FFFF || is_high_surrogate(code_point) || is_low_surrogate(code_point)) {
    code_point = 0xFFFD;
  }
  constexpr std::array<char32_t, 4> kLeadMarks{0, 0xC0, 0xE0, 0xF0};
  int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeadMarks[following] | code_point >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code_point >> (6 * following) & 0x3F));
}

}  // namespace stepscope
