#include "bisect/slower_lines.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace stepscope {
namespace {

using TimeByLine = std::map<int32_t, double>;

double sum_of_lines(const TimeByLine& lines) {
  double sum_ns = 0;
  for (const auto& [line, ns] : lines) sum_ns += ns;
  return sum_ns;
}

// An edit renumbers lines, and some come or go. So they are paired in order, in the way that leaves
// the least time unaccounted for.
int32_t line_that_rose_most(const Sides<TimeByLine>& lines) {
  struct Pairing {
    double cost_ns = 0;
    std::pair<double, int32_t> largest_rise{-HUGE_VAL, 0};

    Pairing with(double rise_ns, int32_t line) const {
      return {cost_ns + std::abs(rise_ns), std::max(largest_rise, {rise_ns, line})};
    }
    Pairing without(double ns) const { return {cost_ns + ns, largest_rise}; }
  };
  std::vector<Pairing> best(1);  // Of the new lines so far, with the first 0, 1, 2… old ones.
  for (const auto& [line, ns] : lines.base) best.push_back(best.back().without(ns));
  for (const auto& [line, ns] : lines.candidate) {
    std::vector next{best[0].with(ns, line)};
    for (const auto& [old_line, old_ns] : lines.base) {
      const size_t at = next.size();
      next.push_back(std::ranges::min({best[at - 1].with(ns - old_ns, line),
                                       best[at].with(ns, line), next.back().without(old_ns)},
                                      {}, &Pairing::cost_ns));
    }
    best = std::move(next);
  }
  return best.back().largest_rise.second;
}

}  // namespace

std::vector<SlowerLine> slower_lines(const Sides<CodeTotals>& code, bool of_host, double least_ns) {
  std::map<CodeLine, Sides<TimeByLine>> functions;
  for (const Which side : kBothSides) {
    const auto add = [&](const CodeLine& line, double ns) {
      if (ns > 0) functions[{line.file, 0, line.function}][side][line.line] += ns;
    };
    if (of_host) {
      for (const HostLine& row : code[side].host_lines) add(row.line, row.step_ns);
    } else {
      for (const LineTime& row : code[side].lines) add(row.key, row.step_ns);
    }
  }
  std::vector<SlowerLine> slower;
  for (const auto& [function, lines] : functions) {
    const Sides<double> ns{sum_of_lines(lines.base), sum_of_lines(lines.candidate)};
    if (ns.candidate - ns.base < std::max(least_ns, 1.0)) continue;
    slower.push_back({{function.file, line_that_rose_most(lines), function.function}, of_host, ns});
  }
  std::ranges::sort(slower, {},
                    [](const SlowerLine& one) { return one.ns.base - one.ns.candidate; });
  return slower;
}

}  // namespace stepscope
