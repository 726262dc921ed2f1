#include "watch/report/step_history.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/quantile.h"
#include "history/judge/change_points.h"
#include "stats/level_shift.h"
#include "stats/usual_range.h"
#include "watch/live/stall_rule.h"

namespace stepscope {
namespace {

constexpr size_t kMostStretches = 1000;
constexpr size_t kMostStallsKept = 100;
constexpr size_t kMostValuesForLevels = 4096;
constexpr size_t kFewestStepsOfALevel = 10;
constexpr double kSmallestShownChange = 0.04;
constexpr double kShareOfMainLoop = 0.1;

using StepRows = std::span<const WatchedStep>;

template <typename Field>
int64_t sum_of_rows(StepRows rows, Field WatchedStep::* field) {
  return std::accumulate(rows.begin(), rows.end(), int64_t{0},
                         [&](int64_t sum, const WatchedStep& row) { return sum + row.*field; });
}

// The latest that took a fair part of the time, so neither start-up nor a last evaluation.
StepRows main_loop_of(StepRows rows) {
  const auto all_ns = static_cast<double>(sum_of_rows(rows, &WatchedStep::total_ns));
  for (size_t first = rows.size(), end = first; first-- > 0;) {
    if (first > 0 && (rows[first].flags & WatchedStep::kBeginsLoop) == 0) continue;
    const StepRows loop = rows.subspan(first, std::exchange(end, first) - first);
    if (static_cast<double>(sum_of_rows(loop, &WatchedStep::total_ns)) >= kShareOfMainLoop * all_ns)
      return loop;
  }
  return rows;
}

StepStretchTimes stretch_of(StepRows rows, int64_t first_step) {
  StepStretchTimes stretch{first_step, sum_of_rows(rows, &WatchedStep::steps),
                           rows.back().end_unix_ns};
  stretch.is_steady = std::ranges::any_of(rows, &WatchedStep::is_steady);
  stretch.least_ns = std::numeric_limits<double>::max();
  double steps = 0;
  for (const WatchedStep& row : rows) {
    if (row.is_steady() != stretch.is_steady) continue;
    steps += row.steps;
    stretch.mean_ns += static_cast<double>(row.total_ns);
    stretch.least_ns = std::min(stretch.least_ns, row.cycle_ns());
    stretch.most_ns = std::max(stretch.most_ns, row.cycle_ns());
  }
  stretch.mean_ns /= steps;
  return stretch;
}

// Levels are sought among the means of groups, and each change is then placed among single steps.
std::vector<std::pair<size_t, Level>> levels_among(std::span<const double> cycles_ns) {
  const size_t stride = cycles_ns.size() / kMostValuesForLevels + 1;
  std::vector<double> means;
  for (size_t at = 0; at + stride <= cycles_ns.size(); at += stride)
    means.push_back(mean(cycles_ns.subspan(at, stride)));
  std::vector<std::pair<size_t, Level>> levels;
  for (const Level& level : find_levels(means, {.fraction = kSmallestShownChange})) {
    size_t first = level.begin * stride;
    if (stride > 1 && first > 0) {
      if (const auto shift = best_level_shift(cycles_ns.subspan(first - stride, 2 * stride)))
        first += shift->at - stride;
    }
    // A few steps between two levels are a blip, or the way from one to the other.
    if (levels.size() > 1 && first - levels.back().first < kFewestStepsOfALevel) {
      first = levels.back().first;
      levels.pop_back();
      if (std::abs(level.value / levels.back().second.value - 1) < kSmallestShownChange) continue;
    }
    levels.emplace_back(first, level);
  }
  return levels;
}

// Returns the mean time of its other steps.
double add_stalls_of_level(StepRows level, int64_t step, std::vector<WatchedStall>& stalls) {
  std::vector<double> cycles_ns;
  std::vector<double> launches;
  for (const WatchedStep& row : level) {
    if (!row.is_steady()) continue;
    cycles_ns.push_back(row.cycle_ns());
    launches.push_back(row.launches_a_step());
  }
  if (cycles_ns.empty()) return 0;
  const UsualRange range(std::move(cycles_ns));
  const StallRule rule{range.middle, range.sigma, median(std::move(launches))};
  double usual_ns = 0;
  double usual_steps = 0;
  for (bool is_stalling = false; const WatchedStep& row : level) {
    const bool was_stalling = is_stalling;
    is_stalling = rule.is_stalling_after(row, was_stalling);
    if (row.is_steady() && rule.is_stall(row)) {
      if (!was_stalling) stalls.push_back({step, row.end_unix_ns - row.total_ns});
      stalls.back().end_unix_ns = row.end_unix_ns;
      stalls.back().lost_ns += rule.lost_ns(row);
    } else if (row.is_steady() && !rule.is_long(row)) {
      usual_ns += static_cast<double>(row.total_ns);
      usual_steps += row.steps;
    }
    step += row.steps;
  }
  return usual_ns / usual_steps;
}

}  // namespace

StepHistory step_history_of(StepRows rows) {
  const StepRows loop = main_loop_of(rows);
  const int64_t first_step = sum_of_rows({rows.data(), loop.data()}, &WatchedStep::steps);
  StepHistory history{.steps_of_other_loops = sum_of_rows(rows, &WatchedStep::steps) -
                                              sum_of_rows(loop, &WatchedStep::steps)};
  const size_t stride = loop.size() / kMostStretches + 1;
  int64_t step = first_step;
  for (size_t at = 0; at < loop.size(); at += stride) {
    history.stretches.push_back(
        stretch_of(loop.subspan(at, std::min(stride, loop.size() - at)), step));
    step += history.stretches.back().steps;
  }

  std::vector<double> cycles_ns;
  double steady_ns = 0;
  for (const WatchedStep& row : loop) {
    if (!row.is_steady()) continue;
    if (cycles_ns.empty()) history.steady_from_unix_ns = row.end_unix_ns - row.total_ns;
    cycles_ns.push_back(row.cycle_ns());
    history.steady_steps += row.steps;
    if ((row.flags & WatchedStep::kIsAttached) != 0) history.attached_steps += row.steps;
    steady_ns += static_cast<double>(row.total_ns);
  }
  if (cycles_ns.empty()) return history;
  history.mean_ns = steady_ns / static_cast<double>(history.steady_steps);

  const auto levels = levels_among(cycles_ns);
  size_t next = 1;
  size_t steady_rows = 0;
  const WatchedStep* level_start = loop.data();
  std::vector<WatchedStall>& stalls = history.longest_stalls;
  const auto end_level = [&](const WatchedStep* end) {
    const double level_ns = add_stalls_of_level(
        {std::exchange(level_start, end), end},
        history.changes.empty() ? first_step : history.changes.back().step, stalls);
    if (!history.changes.empty()) history.changes.back().after_ns = level_ns;
    return level_ns;
  };
  step = first_step;
  for (const WatchedStep& row : loop) {
    if (row.is_steady() && next < levels.size() && steady_rows++ >= levels[next].first) {
      const double before_ns = end_level(&row);
      history.changes.push_back({step, row.end_unix_ns - row.total_ns, before_ns});
      ++next;
    }
    step += row.steps;
  }
  end_level(loop.data() + loop.size());
  // Where steps take one of two times, a median can jump though the mean hardly moves.
  std::erase_if(history.changes, [](const StepTimeChange& change) {
    return std::abs(change.after_ns - change.before_ns) <
           kSmallestShownChange / 2 * change.before_ns;
  });
  history.stalls = std::ssize(stalls);
  std::ranges::stable_sort(stalls, std::greater(), &WatchedStall::lost_ns);
  stalls.resize(std::min(stalls.size(), kMostStallsKept));
  history.median_ns = median(std::move(cycles_ns));
  return history;
}

}  // namespace stepscope
