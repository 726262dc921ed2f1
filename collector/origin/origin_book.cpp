#include "origin/origin_book.h"

#include "origin/memory_reader.h"

namespace stepscope::collector {

template <typename Record>
uint32_t OriginBook::enter(Record& record, std::string_view text, uint32_t& last_id) {
  const std::hash<std::string_view> hash;
  record.id = 0;
  uint32_t& id = ids_[mix(hash(spool::bytes_of(record)), hash(text))];
  if (id != 0) return id;
  record.id = ++last_id;
  writer_.describe(record, {text});
  return id = record.id;
}

uint32_t OriginBook::id_of(spool::Frame frame, std::string_view text) {
  return enter(frame, text, last_frame_);
}

uint32_t OriginBook::id_of(spool::Origin origin) {
  const bool says_nothing = origin.frame == 0 && origin.flags == 0 && origin.product.batch == 0;
  return says_nothing ? 0 : enter(origin, {}, last_origin_);
}

}  // namespace stepscope::collector
