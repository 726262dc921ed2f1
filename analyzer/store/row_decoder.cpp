#include "store/row_decoder.h"

#include <endian.h>

#include <array>
#include <cstring>

namespace stepscope {
namespace {

// How to get a value from the eight bytes where it starts, with no branch on its type.
struct SerialType {
  int64_t mask = 0;
  int64_t constant = 0;
  uint8_t bytes = 0;
  uint8_t shift = 0;
  bool is_other = false;
};

constexpr SerialType stored_integer(uint8_t bytes) {
  return {.mask = -1, .bytes = bytes, .shift = static_cast<uint8_t>(64 - 8 * bytes)};
}

constexpr std::array kSerialTypes{SerialType{.constant = kNullCell},
                                  stored_integer(1),
                                  stored_integer(2),
                                  stored_integer(3),
                                  stored_integer(4),
                                  stored_integer(6),
                                  stored_integer(8),
                                  SerialType{.is_other = true},  // A real number.
                                  SerialType{.constant = 0},
                                  SerialType{.constant = 1}};

// A row that is any closer than this to a page's size goes on in other pages.
constexpr size_t kOverflowMarginBytes = 35;

uint64_t read_sqlite_varint(const uint8_t*& at) {
  uint64_t value = 0;
  for (int byte = 0; byte < 8; ++byte) {
    value = value << 7 | (*at & 0x7FU);
    if (*at++ < 0x80) return value;
  }
  return value << 8 | *at++;
}

}  // namespace

bool RowDecoder::decode(const uint8_t* row, std::span<const uint8_t> page, int64_t& row_id,
                        int64_t* cells) const {
  const uint64_t payload_bytes = read_sqlite_varint(row);
  row_id = static_cast<int64_t>(read_sqlite_varint(row));
  const size_t header_bytes = row[0];
  if (payload_bytes > page.size() - kOverflowMarginBytes ||
      row - page.data() + payload_bytes > page.size() || header_bytes >= 0x80 ||
      header_bytes <= targets_.size()) {
    return false;
  }
  const uint8_t* types = row + 1;
  size_t offset = header_bytes;
  for (const size_t target : targets_) {
    if (offset > payload_bytes || *types >= kSerialTypes.size()) return false;
    const SerialType& type = kSerialTypes[*types++];
    if (type.is_other) return false;
    uint64_t big_endian = 0;
    std::memcpy(&big_endian, row + offset, sizeof big_endian);
    cells[target] =
        (static_cast<int64_t>(be64toh(big_endian)) >> type.shift & type.mask) | type.constant;
    offset += type.bytes;
  }
  return offset <= payload_bytes;
}

}  // namespace stepscope
