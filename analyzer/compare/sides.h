#pragma once

#include <array>
#include <compare>
#include <string_view>

namespace stepscope {

enum class Which { kBase, kCandidate };
inline constexpr std::array kBothSides{Which::kBase, Which::kCandidate};

constexpr Which other(Which side) {
  return side == Which::kBase ? Which::kCandidate : Which::kBase;
}

constexpr std::string_view name_of(Which side) {
  return side == Which::kBase ? "base" : "new";
}

// One thing for each side of a comparison. Output calls the candidate "new".
template <typename Value>
struct Sides {
  Value base{};
  Value candidate{};

  Value& operator[](Which side) { return side == Which::kBase ? base : candidate; }
  const Value& operator[](Which side) const { return side == Which::kBase ? base : candidate; }
  auto operator<=>(const Sides&) const = default;
};

}  // namespace stepscope
