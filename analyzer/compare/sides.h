#pragma once

#include <compare>

namespace stepscope {

// One thing for each side of a comparison. Output calls the candidate "new".
template <typename Value>
struct Sides {
  Value base{};
  Value candidate{};

  auto operator<=>(const Sides&) const = default;
};

}  // namespace stepscope
