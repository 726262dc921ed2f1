#include "import/json_scanner.h"

#include <bit>
#include <cstring>

#include "base/utf8.h"
#include "import/input_limits.h"

namespace stepscope {
namespace {

// Passes printable ASCII other than quotes and backslashes, eight bytes at a time.
inline const char* skip_plain_characters(const char* at, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kEachByte = 0x0101010101010101;
  for (; end - at >= 8; at += 8) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, at, sizeof bytes);
    // A subtraction sets a byte's top bit if it wraps. Borrows only disturb bytes after the first.
    const uint64_t stops =
        (((bytes ^ (kEachByte * '"')) - kEachByte) | ((bytes ^ (kEachByte * '\\')) - kEachByte) |
         (bytes - kEachByte * ' ') | bytes) &
        (kEachByte * 0x80);
    if (stops != 0) return at + std::countr_zero(stops) / 8;
  }
  while (at != end && *at != '"' && *at != '\\' && static_cast<int8_t>(*at) >= ' ') ++at;
  return at;
}

}  // namespace

ScanResult JsonScanner::scan(JsonValue& value, JsonMembers* children, JsonMembers* args) {
  if (children != nullptr) children->clear();
  if (args != nullptr) args->clear();
  return scan_value(value, 0, children, args) ? ScanResult::kValid : failure_;
}

inline void JsonScanner::skip_space() {
  const char* at = at_;
  while (at != end_ && static_cast<uint8_t>(*at) <= ' ' && is_json_space(*at)) ++at;
  at_ = at;
}

bool JsonScanner::fail() {
  failure_ = at_ == end_ ? ScanResult::kRanOut : ScanResult::kInvalid;
  return false;
}

inline bool JsonScanner::scan_string(JsonValue& value) {
  const char* const first = at_ + 1;
  at_ = skip_plain_characters(first, end_);
  const size_t bytes = at_ - first;
  if (peek() != '"' || bytes > kMostStringBytes) return scan_unusual_string(first, value);
  value = {{first, bytes}, JsonKind::kString};
  ++at_;
  return true;
}

bool JsonScanner::scan_unusual_string(const char* first, JsonValue& value) {
  bool escaped = false;
  bool bad_escape = false;
  while (at_ != end_ && *at_ != '"') {
    const std::string_view rest(at_, end_);
    size_t bytes = 0;
    if (*at_ == '\\') {
      bytes = json_escape_bytes(rest);
      (bytes > 0 ? escaped : bad_escape) = true;
    } else if (static_cast<uint8_t>(*at_) < ' ') {
      flaws_.control_character = true;
    } else {
      bytes = utf8_character_bytes(rest);
      flaws_.not_utf8 |= bytes == 0;
    }
    at_ = skip_plain_characters(at_ + (bytes > 0 ? bytes : 1), end_);
  }
  if (static_cast<size_t>(at_ - first) > kMostStringBytes) {
    failure_ = ScanResult::kStringTooLong;
    return false;
  }
  if (at_ == end_) return fail();
  flaws_.bad_escape |= bad_escape;
  value = {{first, at_++}, escaped && !bad_escape ? JsonKind::kEscapedString : JsonKind::kString};
  return true;
}

inline bool JsonScanner::scan_digits() {
  const char* at = at_;
  while (at != end_ && is_decimal_digit(*at)) ++at;
  if (at == at_) return fail();
  at_ = at;
  return true;
}

inline bool JsonScanner::scan_word() {
  if (const char first = peek(); first == 't' || first == 'f' || first == 'n') {
    for (const char letter : std::string_view(first == 't'   ? "true"
                                              : first == 'f' ? "false"
                                                             : "null")) {
      if (peek() != letter) return fail();
      ++at_;
    }
    return true;
  }
  if (peek() == '-') ++at_;
  if (!scan_digits()) return false;
  if (peek() == '.') {
    ++at_;
    if (!scan_digits()) return false;
  }
  if (peek() != 'e' && peek() != 'E') return true;
  ++at_;
  if (peek() == '+' || peek() == '-') ++at_;
  return scan_digits();
}

inline bool JsonScanner::scan_key(std::string_view& key) {
  JsonValue name;
  if (peek() != '"') return fail();
  if (!scan_string(name)) return false;
  key = name.text;
  skip_space();
  if (peek() != ':') return fail();
  ++at_;
  skip_space();
  return true;
}

inline bool JsonScanner::scan_value(JsonValue& value, int depth, JsonMembers* children,
                                    JsonMembers* args) {
  const char* const first = at_;
  const char opener = peek();
  if (opener == '"') return scan_string(value);
  if (opener == '{' || opener == '[') {
    if (!scan_children(opener == '{' ? '}' : ']', depth + 1, children, args)) return false;
    value = {{first, at_}, opener == '{' ? JsonKind::kObject : JsonKind::kArray};
    return true;
  }
  if (!scan_word()) return false;
  value = {{first, at_}, JsonKind::kWord};
  return true;
}

bool JsonScanner::scan_children(char closer, int depth, JsonMembers* children, JsonMembers* args) {
  if (depth > kMostJsonNesting) {
    failure_ = ScanResult::kTooDeep;
    return false;
  }
  ++at_;
  skip_space();
  JsonMember unwanted;
  for (bool more = peek() != closer; more;) {
    JsonMember& child = children != nullptr ? children->emplace_back() : unwanted;
    if (closer == '}' && !scan_key(child.key)) return false;
    const bool is_args = peek() == '{' && child.key == "args";
    if (!scan_value(child.value, depth, is_args ? args : nullptr, nullptr)) return false;
    skip_space();
    more = peek() == ',';
    if (more) ++at_;
    skip_space();
  }
  if (peek() != closer) return fail();
  ++at_;
  return true;
}

JsonMembers children_of(const JsonValue& value) {
  JsonMembers children;
  if (value.kind != JsonKind::kArray && value.kind != JsonKind::kObject) return children;
  JsonValue whole;
  if (JsonScanner(value.text).scan(whole, &children) != ScanResult::kValid) children.clear();
  return children;
}

}  // namespace stepscope
