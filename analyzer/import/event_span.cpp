#include "import/event_span.h"

#include <charconv>

#include "model/audit.h"

namespace stepscope {

bool admit_host_event(bool has_start, bool has_end, Quality& quality) {
  if (!has_start) note_host_events_without_start(quality, 1);
  if (has_start && !has_end) note_host_events_without_end(quality, 1);
  return has_start;
}

std::array<int32_t, 3> launch_dimensions_of(std::string_view text) {
  std::array<int32_t, 3> dimensions{};
  const char* at = text.data();
  const char* const end = text.data() + text.size();
  for (int32_t& dimension : dimensions) {
    while (at != end && (*at == '[' || *at == ',' || is_json_space(*at))) ++at;
    const auto parsed = std::from_chars(at, end, dimension);
    if (parsed.ec != std::errc() || dimension < 0) return {};
    at = parsed.ptr;
  }
  return dimensions;
}

std::optional<int64_t> first_number_in(std::string_view label) {
  const size_t first = label.find_first_of("0123456789");
  if (first == std::string_view::npos) return std::nullopt;
  int64_t number = 0;
  const auto parsed = std::from_chars(label.data() + first, label.data() + label.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace stepscope
