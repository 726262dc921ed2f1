#include "runtime_shim/inputs/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace stepscope::runtime {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

uint64_t read_unsigned(std::string_view bytes, bool big_endian = false) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return value;
}

double half_value(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto mantissa = static_cast<double>(bits & 1023);
  const double size =
      exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(1024 + mantissa, exponent - 25);
  return bits >> 15 ? -size : size;
}

// The header is a Python dictionary. Gives the text from the start of a key's value, or none.
std::string_view header_value(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  return header.substr(std::min(header.find_first_not_of(' ', colon + 1), header.size()));
}

std::vector<uint64_t> numbers_in(std::string_view text) {
  std::vector<uint64_t> numbers;
  for (size_t start = 0;
       (start = text.find_first_of("0123456789", start)) != std::string_view::npos;) {
    uint64_t number = UINT64_MAX;  // Stays so if the digits overflow.
    start =
        std::from_chars(text.data() + start, text.data() + text.size(), number).ptr - text.data();
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

bool NpyArray::starts(std::string_view bytes) {
  return bytes.starts_with(kNpyMagic);
}

NpyArray::NpyArray(std::string_view& bytes, const std::filesystem::path& file, std::string name)
    : name_(std::move(name)) {
  const auto take = [&](uint64_t count) {
    if (count > bytes.size()) throw Error(file, name_ + " is cut short");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  if (take(kNpyMagic.size()) != kNpyMagic) throw Error(file, name_ + " is not a NumPy array");
  const int version = static_cast<uint8_t>(take(2).front());
  if (version < 1 || version > 3)
    throw Error(file, fmt::format("{} has .npy version {}; 1 to 3 are known", name_, version));
  parse_header(take(read_unsigned(take(version == 1 ? 2 : 4))), file);

  uint64_t data_bytes = item_bytes_;
  for (const uint64_t extent : shape_)
    data_bytes = std::min(data_bytes, kMaxInputBytes) * std::min(extent, kMaxInputBytes + 1);
  data_ = take(data_bytes);
}

void NpyArray::parse_header(std::string_view header, const std::filesystem::path& file) {
  const std::string_view type = header_value(header, "descr");
  const std::string_view shape = header_value(header, "shape");
  if (type.size() < 4 || !shape.starts_with('(') || shape.find(')') == std::string_view::npos)
    throw Error(file, name_ + " has a damaged header");
  shape_ = numbers_in(shape.substr(0, shape.find(')')));
  column_major_ = header_value(header, "fortran_order").starts_with("True");

  // As in '<i8': byte order, kind and size.
  const std::string_view code = type.substr(1, type.find(type.front(), 1) - 1);
  constexpr std::string_view kKnown[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                         "u2", "u4", "u8", "f2", "f4", "f8"};
  if (code.empty() || std::ranges::count(kKnown, code.substr(1)) == 0) {
    throw Error(file,
                fmt::format("{} holds {}, not plain numbers", name_,
                            type.front() == '[' ? "records" : fmt::format("'{:.8}' values", code)));
  }
  big_endian_ = code[0] == '>';
  kind_ = code[1];
  item_bytes_ = code[2] - '0';
}

std::string NpyArray::shape_text() const {
  return fmt::format("({})", fmt::join(shape_, ", "));
}

std::string NpyArray::type_name() const {
  if (kind_ == 'b') return "bool";
  return fmt::format("{}{}{}", kind_ == 'u' ? "u" : "", holds_integers() ? "int" : "float",
                     8 * item_bytes_);
}

double NpyArray::at(uint64_t index) const {
  uint64_t stored = index;
  if (column_major_) {
    stored = 0;
    for (size_t axis = shape_.size(); axis-- > 0; index /= shape_[axis])
      stored = stored * shape_[axis] + index % shape_[axis];
  }
  const uint64_t bits = read_unsigned(data_.substr(stored * item_bytes_, item_bytes_), big_endian_);
  if (kind_ == 'i') {
    const size_t spare = 64 - 8 * item_bytes_;
    return static_cast<double>(static_cast<int64_t>(bits << spare) >> spare);
  }
  if (kind_ != 'f') return static_cast<double>(bits);
  if (item_bytes_ == 2) return half_value(bits);
  return item_bytes_ == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                          : std::bit_cast<double>(bits);
}

}  // namespace stepscope::runtime
