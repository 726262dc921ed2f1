#pragma once

#include <cstddef>
#include <vector>

namespace stepscope {

// Asks for huge pages, if the block is large and the system has them.
void prefer_huge_pages(void* start, size_t bytes);

// Makes room for `count` more events. Room that stays empty costs no memory, so the count may be
// too high. Filling fresh memory in small pages would take as long as decoding the events.
template <typename Event>
void reserve_events(std::vector<Event>& events, size_t count) {
  events.reserve(events.size() + count);
  prefer_huge_pages(events.data(), events.capacity() * sizeof(Event));
}

}  // namespace stepscope
