#include "origin/origin_book.h"

#include <array>
#include <bit>

#include "origin/memory_reader.h"

namespace stepscope::collector {

// Out of line, as a launch seldom gets here.
template <typename Record>
[[gnu::noinline]] uint32_t OriginBook::enter(Record& record, std::string_view text,
                                             uint32_t& last_id) {
  record.id = ++last_id;
  writer_.describe(record, {text});
  return record.id;
}

uint32_t OriginBook::id_of(spool::Frame frame, std::string_view text) {
  const std::hash<std::string_view> hash;
  frame.id = 0;
  uint32_t& id = ids_[mix(hash(spool::bytes_of(frame)), hash(text))];
  return id != 0 ? id : id = enter(frame, text, last_frame_);
}

uint32_t OriginBook::id_of(spool::Origin origin) {
  if (origin.frame == 0 && origin.flags == 0 && origin.product.batch == 0) return 0;
  origin.id = 0;
  uint64_t key = 1;
  for (const uint32_t word : std::bit_cast<std::array<uint32_t, sizeof origin / 4>>(origin))
    key = mix(key, word);
  uint32_t& id = ids_[key];
  return id != 0 ? id : id = enter(origin, {}, last_origin_);
}

}  // namespace stepscope::collector
