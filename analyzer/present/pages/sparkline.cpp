#include "present/pages/sparkline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

namespace stepscope {
namespace {

constexpr size_t kSparkColumns = 64;
constexpr double kLeastSparkRange = 0.1;  // So that a flat run looks flat.

}  // namespace

std::optional<Sparkline> sparkline_of(
    std::span<const std::pair<double, double>> values_and_weights) {
  constexpr std::array<std::string_view, 8> kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const size_t columns = std::min(kSparkColumns, values_and_weights.size());
  if (columns < 2) return {};
  double all_weight = 0;
  for (const auto& [value, weight] : values_and_weights) all_weight += weight;
  std::map<size_t, std::pair<double, double>> sums_and_weights;
  double passed = 0;
  for (const auto& [value, weight] : values_and_weights) {
    auto& [sum, weights] = sums_and_weights[static_cast<size_t>((passed + weight / 2) / all_weight *
                                                                static_cast<double>(columns))];
    sum += value * weight;
    weights += weight;
    passed += weight;
  }
  std::vector<double> means;
  means.reserve(sums_and_weights.size());
  for (const auto& [column, sums] : sums_and_weights) means.push_back(sums.first / sums.second);
  const auto [least, most] = std::ranges::minmax(means);
  const double range = std::max({most - least, kLeastSparkRange * least, 1.0});
  Sparkline line{"", least, most, most - least <= kLeastSparkRange * least};
  for (const double mean : means)
    line.bars += kBars[std::lround((mean - least) / range * (kBars.size() - 1))];
  return line;
}

}  // namespace stepscope
