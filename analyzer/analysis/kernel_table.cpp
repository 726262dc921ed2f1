#include "analysis/kernel_table.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace stepscope {
namespace {

struct ConfigSums {
  int64_t count = 0;
  int64_t timed = 0;
  int64_t total_ns = 0;
  Index example = kNoIndex;
  int64_t example_error_ns = 0;

  int64_t mean_ns() const { return timed == 0 ? 0 : total_ns / timed; }
};

// Keeps the launch nearest to the mean. Of equals the later wins, as early launches run cold.
void offer_example(ConfigSums& sums, Index index, const GpuWork& kernel) {
  const int64_t error_ns = std::abs(kernel.duration_ns() - sums.mean_ns());
  if (sums.example != kNoIndex && (!kernel.timed || error_ns > sums.example_error_ns)) return;
  sums.example = index;
  sums.example_error_ns = error_ns;
}

}  // namespace

std::optional<Distribution> distribution_of(std::span<int64_t> values) {
  if (values.empty()) return {};
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  Distribution result{.min = *std::min_element(values.begin(), middle + 1), .median = *middle};
  if (values.size() % 2 == 0) {
    result.median = std::midpoint(*std::max_element(values.begin(), middle), *middle);
  }
  const auto high = std::max(middle, values.begin() + (std::ssize(values) * 95 - 1) / 100);
  std::nth_element(middle, high, values.end());
  result.p95 = *high;
  result.max = *std::max_element(high, values.end());
  return result;
}

std::vector<KernelRow> kernel_table(const Trace& trace, const KernelCatalog& catalog,
                                std::span<const Index> work) {
  std::vector<ConfigSums> configs(catalog.configs.size());
  for (const Index index : work) {
    const GpuWork& item = trace.work[index];
    if (!item.is_kernel()) continue;
    ConfigSums& sums = configs[item.detail];
    ++sums.count;
    sums.timed += item.timed ? 1 : 0;
    sums.total_ns += item.timed ? item.duration_ns() : 0;
  }

  std::vector<KernelRow> rows(catalog.kinds.size());
  std::vector<size_t> timed(rows.size());
  for (Index config = 0; config < configs.size(); ++config) {
    const ConfigSums& sums = configs[config];
    if (sums.count == 0) continue;
    const Index kind = catalog.configs[config].kind;
    KernelRow& row = rows[kind];
    if (row.count == 0 || sums.total_ns > configs[row.config].total_ns) row.config = config;
    row.kind = kind;
    row.count += sums.count;
    row.total_ns += sums.total_ns;
    timed[kind] += sums.timed;
  }

  std::vector<std::vector<int64_t>> durations(rows.size());
  for (size_t kind = 0; kind < rows.size(); ++kind) durations[kind].reserve(timed[kind]);
  for (const Index index : work) {
    const GpuWork& item = trace.work[index];
    if (!item.is_kernel()) continue;
    if (item.timed) durations[catalog.configs[item.detail].kind].push_back(item.duration_ns());
    offer_example(configs[item.detail], index, item);
  }

  std::erase_if(rows, [](const KernelRow& row) { return row.count == 0; });
  for (KernelRow& row : rows) {
    row.duration = distribution_of(durations[row.kind]);
    row.example = configs[row.config].example;
  }
  std::ranges::sort(rows, [&](const KernelRow& a, const KernelRow& b) {
    if (a.total_ns != b.total_ns) return a.total_ns > b.total_ns;
    return trace.strings[catalog.kinds[a.kind].name] < trace.strings[catalog.kinds[b.kind].name];
  });
  return rows;
}

std::vector<KernelRow> kernel_table(const Trace& trace, const KernelCatalog& catalog) {
  std::vector<Index> everything(trace.work.size());
  std::iota(everything.begin(), everything.end(), 0);
  return kernel_table(trace, catalog, everything);
}

}  // namespace stepscope
