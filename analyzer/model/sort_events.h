#pragma once

#include <algorithm>
#include <vector>

namespace stepscope {

// A stable merge sort that merges only where its halves overlap. Events come nearly in order, and
// then it takes linear time and next to no memory; std::stable_sort would move them all.
template <typename Iterator, typename Before>
void sort_nearly_sorted(Iterator first, Iterator last, Before before) {
  constexpr std::ptrdiff_t kFewEvents = 32;
  const Iterator first_stray = std::is_sorted_until(first, last, before);
  if (first_stray == last) return;
  if (last - first <= kFewEvents) {
    for (Iterator next = first_stray; next != last; ++next) {
      std::rotate(std::upper_bound(first, next, *next, before), next, next + 1);
    }
    return;
  }
  const Iterator middle = first + (last - first) / 2;
  if (first_stray < middle) sort_nearly_sorted(first, middle, before);
  sort_nearly_sorted(middle, last, before);
  std::inplace_merge(std::upper_bound(first, middle, *middle, before), middle,
                     std::lower_bound(middle, last, middle[-1], before), before);
}

// By start; of two that start together, the longer comes first.
template <typename Event>
void sort_outer_first(std::vector<Event>& events) {
  sort_nearly_sorted(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.end_ns > b.end_ns;
  });
}

}  // namespace stepscope
