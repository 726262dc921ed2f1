#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "model/intern_table.h"

namespace stepscope::gui {

struct Span {
  int64_t start_ns = 0;
  int64_t end_ns = 0;

  int64_t duration_ns() const { return end_ns - start_ns; }
  Span shifted(int64_t by_ns) const { return {start_ns + by_ns, end_ns + by_ns}; }
  Span joined(Span other) const {
    return {start_ns < other.start_ns ? start_ns : other.start_ns,
            end_ns > other.end_ns ? end_ns : other.end_ns};
  }
  bool operator==(const Span&) const = default;
};

template <typename Event>
Span span_of(const Event& event) {
  return {event.start_ns, event.end_ns};
}

// The times of an array of any kind of event, read in place. The array must not move.
class SpanColumn {
 public:
  SpanColumn() = default;

  template <typename Event>
  explicit SpanColumn(const std::vector<Event>& events) : stride_(sizeof(Event)) {
    static_assert(offsetof(Event, end_ns) == offsetof(Event, start_ns) + sizeof(int64_t));
    if (!events.empty()) first_ = reinterpret_cast<const std::byte*>(&events.front().start_ns);
  }

  Span operator[](Index event) const {
    const std::byte* const times = first_ + event * stride_;
    Span span;
    std::memcpy(&span.start_ns, times, sizeof(int64_t));
    std::memcpy(&span.end_ns, times + sizeof(int64_t), sizeof(int64_t));
    return span;
  }

 private:
  const std::byte* first_ = nullptr;
  size_t stride_ = 0;
};

}  // namespace stepscope::gui
