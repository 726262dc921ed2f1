#pragma once

#include <string_view>

#include "origin/id_table.h"
#include "spool/spool_writer.h"

namespace stepscope::collector {

// Numbers each distinct frame and origin, and writes it to the spool at first sight. For one thread
// at a time.
class OriginBook {
 public:
  explicit OriginBook(SpoolWriter& writer) : writer_(writer) {}

  // Both ignore the id that they are given.
  uint32_t id_of(spool::Frame frame, std::string_view text);
  uint32_t id_of(spool::Origin origin);

 private:
  template <typename Record>
  uint32_t enter(Record& record, std::string_view text, uint32_t& last_id);

  SpoolWriter& writer_;
  IdTable ids_;
  uint32_t last_frame_ = 0;
  uint32_t last_origin_ = 0;
};

// So that memory stays flat in a program that never repeats itself. What is forgotten is worked out
// again.
template <typename Cache>
void limit_size(Cache& cache, size_t most_entries = 1 << 18) {
  if (cache.size() >= most_entries) cache.clear();
}

}  // namespace stepscope::collector
