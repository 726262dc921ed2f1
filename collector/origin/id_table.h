#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace stepscope::collector {

// Ids by well-mixed keys, in one array. The host has emptied the caches by the time of each
// look-up, and a map of nodes would miss them three times.
class IdTable {
 public:
  // 0 for a new key. The reference lasts until the next look-up.
  uint32_t& operator[](uint64_t key) {
    Entry* entry = &place_of(key);
    if (entry->id != 0) return entry->id;
    if (2 * ++used_ > entries_.size()) {
      make_room();
      entry = &place_of(key);
    }
    entry->key = key;
    return entry->id;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    uint32_t id = 0;
  };

  Entry& place_of(uint64_t key) {
    for (size_t at = key;; ++at) {
      Entry& entry = entries_[at & (entries_.size() - 1)];
      if (entry.id == 0 || entry.key == key) return entry;
    }
  }

  // At its largest it starts afresh, so that memory stays flat in a program that never repeats.
  [[gnu::noinline]] void make_room() {
    constexpr size_t kMostEntries = 1 << 19;
    used_ = 1;
    if (entries_.size() == kMostEntries) return entries_.assign(kMostEntries, {});
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.id == 0) continue;
      place_of(entry.key) = entry;
      ++used_;
    }
  }

  std::vector<Entry> entries_ = std::vector<Entry>(256);
  size_t used_ = 0;
};

}  // namespace stepscope::collector
