#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/table.h"
#include "base/units.h"
#include "render/report_sections.h"

namespace stepscope {
namespace {

constexpr size_t kColumnsForSpread = 120;
constexpr size_t kColumnsForOrigin = 140;

template <typename Row>
std::span<const Row> first_rows(const std::vector<Row>& rows, size_t count) {
  return std::span(rows).first(std::min(count, rows.size()));
}

double kernel_ns_per_step(const Overview& overview) {
  return std::max(static_cast<double>(overview.counters.kernel_ns), 1.0);
}

std::string occupancy_text(const std::optional<Occupancy>& occupancy) {
  if (!occupancy) return "";
  constexpr std::array<std::string_view, 4> kLimits{"", " regs", " smem", " block"};
  const bool small_grid = occupancy->waves && *occupancy->waves < 1;
  const double fraction = occupancy->fraction * (small_grid ? *occupancy->waves : 1);
  return fmt::format("{:>3.0f}%{}", std::max(100 * fraction, 1.0),
                     small_grid ? " grid" : kLimits[static_cast<size_t>(occupancy->limit)]);
}

std::string classes_line(const Analysis& analysis) {
  std::map<KernelClass, double> ns_by_class;
  for (const KernelRow& row : analysis.overview.kernels) {
    ns_by_class[analysis.catalog.kinds[row.kind].kernel_class] +=
        static_cast<double>(row.total_ns) / analysis.overview.step_count();
  }
  std::vector<std::pair<KernelClass, double>> classes(ns_by_class.begin(), ns_by_class.end());
  std::ranges::stable_sort(classes, std::greater(), &std::pair<KernelClass, double>::second);
  std::vector<std::string> parts;
  for (const auto& [kernel_class, ns] : classes) {
    const double share = ns / kernel_ns_per_step(analysis.overview);
    if (share >= 0.005)
      parts.push_back(fmt::format("{} {}", name_of(kernel_class), format_percent(share)));
  }
  return parts.empty() ? "" : fmt::format("By class: {}.", fmt::join(parts, ", "));
}

// "1.23 TB/s" and "26%", then the same for arithmetic.
std::vector<Cell> rate_cells(const Throughput& throughput) {
  const auto share = [](const std::optional<double>& fraction) {
    return fraction ? format_percent(*fraction) : "";
  };
  const bool in_l2 = throughput.fits_in_l2.value_or(false);
  return {throughput.bytes_per_s ? format_bytes(*throughput.bytes_per_s) + "/s" : "",
          share(throughput.of_peak_bandwidth), in_l2 ? "fits" : "",
          throughput.flops_per_s ? format_count(*throughput.flops_per_s / 1e12) : "",
          share(throughput.of_peak_flops)};
}

std::vector<Column> with_rate_columns(std::vector<Column> columns) {
  columns.insert(
      columns.end(),
      {{"Bandwidth"}, {"of peak"}, {"L2", ColumnKind::kLabel}, {"TFLOP/s"}, {"of peak"}});
  return columns;
}

void append_cells(std::vector<Cell>& cells, const std::vector<Cell>& more) {
  cells.insert(cells.end(), more.begin(), more.end());
}

}  // namespace

std::string kernels_section(const ReportPage& page) {
  const Analysis& analysis = page.analysis;
  const Overview& overview = analysis.overview;
  if (overview.kernels.empty() || page.layout.rows == 0) return "";
  const std::span<const KernelRow> rows = first_rows(overview.kernels, page.layout.rows);
  const auto occupancy_of_row = [&](const KernelRow& row) {
    return analysis.catalog.configs[row.config].occupancy;
  };
  const bool with_spread = page.terminal.columns >= kColumnsForSpread;
  const bool with_occupancy = std::ranges::any_of(
      rows, [&](const KernelRow& row) { return occupancy_of_row(row).has_value(); });
  const bool with_origin =
      page.terminal.columns >= kColumnsForOrigin && !overview.operations.empty();

  std::vector<Column> columns{{"Kernel", ColumnKind::kName},
                              {"Class", ColumnKind::kLabel},
                              {"Calls"},
                              {"Time"},
                              {"Share"},
                              {"Median"}};
  if (with_spread) columns.insert(columns.end(), {{"95%"}, {"Longest"}});
  if (with_occupancy) columns.push_back({"Occupancy", ColumnKind::kLabel});
  if (with_origin) columns.push_back({"Launched by", ColumnKind::kName});
  Table table(columns);
  for (const KernelRow& row : rows) {
    const KernelKind& kind = analysis.catalog.kinds[row.kind];
    const double ns = static_cast<double>(row.total_ns) / overview.step_count();
    const auto time_cell = [&](int64_t Distribution::* point) {
      return Cell(row.duration ? format_duration(static_cast<double>(*row.duration.*point)) : "");
    };
    std::vector<Cell> cells{kind.short_name,
                            {std::string(name_of(kind.kernel_class)), Tone::kFaint},
                            format_count(static_cast<double>(row.count) / overview.step_count()),
                            format_duration(ns),
                            format_percent(ns / kernel_ns_per_step(overview)),
                            time_cell(&Distribution::median)};
    if (with_spread)
      append_cells(cells, {time_cell(&Distribution::p95), time_cell(&Distribution::max)});
    if (with_occupancy) cells.emplace_back(occupancy_text(occupancy_of_row(row)));
    if (with_origin) cells.emplace_back(row.launched_by);
    table.add_row(std::move(cells));
  }
  const std::string classes = classes_line(analysis);
  return page.heading("Kernels", page.top_rows_note(overview.kernels.size())) +
         table.text(page.terminal) + (classes.empty() ? "" : page.footnote(classes));
}

std::string operations_section(const ReportPage& page) {
  const Overview& overview = page.analysis.overview;
  if (overview.operations.empty() || page.layout.rows == 0) return "";
  const std::span<const Operation> rows = first_rows(overview.operations, page.layout.rows);
  const bool with_rates =
      std::ranges::any_of(rows, [](const Operation& row) { return row.throughput.has_value(); });
  std::vector<Column> columns{
      {"Operator or range", ColumnKind::kName}, {"Kernels"}, {"Time"}, {"Share"}};
  if (with_rates) {
    columns = with_rate_columns(columns);
  } else {
    columns.push_back({"Longest kernel", ColumnKind::kName});
  }
  Table table(columns);
  for (const Operation& row : rows) {
    std::vector<Cell> cells{row.name, format_count(row.kernels), format_duration(row.kernel_ns),
                            format_percent(row.kernel_ns / kernel_ns_per_step(overview))};
    if (row.throughput) append_cells(cells, rate_cells(*row.throughput));
    if (!with_rates)
      cells.emplace_back(page.analysis.catalog.kind_of(page.trace.work[row.example]).short_name);
    table.add_row(std::move(cells));
  }
  return page.heading("Launched by", page.top_rows_note(overview.operations.size()) +
                                         (with_rates ? "; rates are estimates" : "")) +
         table.text(page.terminal);
}

std::string throughput_section(const ReportPage& page) {
  Table table(with_rate_columns({{"Kernel", ColumnKind::kName}, {"Time"}}));
  std::set<std::string_view> sources;
  size_t shown = 0;
  for (const KernelRow& row : page.analysis.overview.kernels) {
    if (!row.throughput) continue;
    // What the user asked about is shown however little time it takes.
    if (++shown > page.layout.rows && row.throughput->source != "option") continue;
    std::vector<Cell> cells{
        page.analysis.catalog.kinds[row.kind].short_name,
        format_duration(static_cast<double>(row.total_ns) / page.analysis.overview.step_count())};
    append_cells(cells, rate_cells(*row.throughput));
    table.add_row(std::move(cells));
    sources.insert(source_words(*row.throughput));
  }
  if (table.empty()) return "";
  return page.heading("Kernel throughput",
                      fmt::format("estimated from {}", fmt::join(sources, " and "))) +
         table.text(page.terminal);
}

}  // namespace stepscope
