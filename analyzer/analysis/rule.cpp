#include "analysis/rule.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/ncu_command.h"
#include "base/units.h"
#include "base/utf8.h"

namespace stepscope {
namespace {

constexpr size_t kLongestNameColumns = 64;

}  // namespace

double Case::of_wall(double ns) const {
  return ns / std::max(static_cast<double>(overview().wall_ns - overview().gpu.unobserved), 1.0);
}

double Case::of_kernel_time(double ns) const {
  return ns / std::max(static_cast<double>(overview().counters.compute_ns()), 1.0);
}

std::string Case::describe(const KernelRow& row) const {
  // Inductor names its operators after their kernels.
  const bool has_origin = !row.launched_by.empty() && row.launched_by != kind_of(row).short_name;
  return fmt::format("{}: {}×, {}{}.", kind_of(row).short_name, format_count(per_step(row.count)),
                     format_duration(per_step(row.total_ns)),
                     has_origin ? ", from " + ellipsize(row.launched_by, kLongestNameColumns) : "");
}

std::string_view Case::label_of_call(Index call) const {
  const Origin origin = context.origin_of_call(call);
  const bool only_marker = origin.op == kNoIndex && origin.range != kNoIndex &&
                           is_step_marker(trace.ranges[origin.range]);
  return only_marker ? "" : context.label_of(origin);
}

std::string_view Case::place_of_call(Index call) const {
  const std::string_view label = label_of_call(call);
  return label.empty() ? trace.strings[trace.calls[call].name] : label;
}

Exhibit Case::exhibit_call(Index call) const {
  return {.span = span_of(trace.calls[call]), .call = call};
}

Exhibit Case::exhibit_work(Index work) const {
  return {span_of(trace.work[work]), work, trace.work[work].call};
}

void Case::point_at_kernel(Finding& finding, Index work) const {
  finding.exhibit = exhibit_work(work);
  finding.ncu_command = ncu_command_for(trace, analysis.catalog, work);
}

void Tally::add(std::string_view name, int64_t ns, Index event) {
  Sums& sums = by_name_[name];
  ++sums.count;
  sums.ns += ns;
  ++count_;
  total_ns_ += ns;
  if (ns > longest_ns_) {
    longest_ns_ = ns;
    longest_ = event;
  }
}

std::string Tally::leaders(double steps) const {
  constexpr size_t kLeaders = 3;
  std::vector<std::pair<std::string_view, Sums>> rows(by_name_.begin(), by_name_.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.ns; });
  std::string text;
  for (const auto& [name, sums] : std::span(rows).first(std::min(kLeaders, rows.size()))) {
    text += fmt::format("{}{} ({}×, {})", text.empty() ? "" : ", ",
                        ellipsize(name, kLongestNameColumns),
                        format_count(static_cast<double>(sums.count) / steps),
                        format_duration(static_cast<double>(sums.ns) / steps));
  }
  return rows.size() > kLeaders ? fmt::format("{} and {} more", text, rows.size() - kLeaders)
                                : text;
}

std::string times_text(double count) {
  const std::string number = format_count(count);
  if (number == "1") return "once";
  return number == "2" ? "twice" : number + " times";
}

Findings diagnose(const Case& run) {
  Findings findings;
  if (run.overview().bound == Bound::kUnknown) return findings;
  find_host_delays(run, findings);
  find_costly_calls(run, findings);
  find_slow_kernels(run, findings);
  find_kernel_overheads(run, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::ns_per_step);
  return findings;
}

}  // namespace stepscope
