#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>

namespace stepscope {

struct Sparkline {
  std::string bars;
  double least = 0;
  double most = 0;
  bool is_flat = false;
};

// A bar for the weighted mean of each part of the values, from the lowest part to the highest.
std::optional<Sparkline> sparkline_of(
    std::span<const std::pair<double, double>> values_and_weights);

}  // namespace stepscope
