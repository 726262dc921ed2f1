#include "summary/kernel_summaries.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "summary/stretches.h"

namespace stepscope {
namespace {

// A name with more shapes than this that come and go follows its input, and is kept as one kernel.
constexpr size_t kMostPassingShapes = 2;
constexpr size_t kMostShapesWithoutSteps = 64;

// The kernels to be summarized, and which of them each launch configuration counts towards.
struct KernelList {
  std::vector<KernelSummary> kernels;
  std::vector<Index> of_config;  // kNoIndex for one that is left out.
};

// `weight` is each configuration's time, and negative for one that never ran. `is_odd` says which
// count towards `most_odd_shapes`.
KernelList list_kernels(const Trace& trace, const KernelCatalog& catalog,
                        const std::vector<double>& weight, const std::vector<bool>& is_odd,
                        size_t most_odd_shapes) {
  std::vector<Index> order;
  std::vector<size_t> odd_shapes(catalog.kinds.size());
  std::vector<double> kind_weight(catalog.kinds.size());
  for (Index config = 0; config < weight.size(); ++config) {
    if (weight[config] < 0) continue;
    order.push_back(config);
    kind_weight[catalog.configs[config].kind] += weight[config];
    odd_shapes[catalog.configs[config].kind] += is_odd[config] ? 1 : 0;
  }
  // Shapes that are merged take the place of their sum, led by the costliest.
  const auto rank_of = [&](Index config) {
    const Index kind = catalog.configs[config].kind;
    return std::pair(odd_shapes[kind] > most_odd_shapes ? kind_weight[kind] : weight[config],
                     weight[config]);
  };
  std::ranges::stable_sort(order, std::greater<>(), rank_of);

  std::vector<KernelFacts> facts = facts_of_configs(trace, catalog);
  KernelList list{.of_config = std::vector<Index>(weight.size(), kNoIndex)};
  std::vector<Index> merged_into(catalog.kinds.size(), kNoIndex);
  for (const Index config : order) {
    const Index kind = catalog.configs[config].kind;
    if (merged_into[kind] != kNoIndex) {
      list.of_config[config] = merged_into[kind];
      continue;
    }
    list.of_config[config] = static_cast<Index>(list.kernels.size());
    KernelSummary& kernel = list.kernels.emplace_back(KernelSummary{std::move(facts[config])});
    if (odd_shapes[kind] > most_odd_shapes) {
      kernel.shape_varies = true;
      kernel.grid = kernel.block = {};
      merged_into[kind] = list.of_config[config];
    }
  }
  return list;
}

template <typename Visit>
void for_each_kernel(const Trace& trace, const Step& step, Visit visit) {
  for (const Index index : step.work) {
    if (trace.work[index].is_kernel()) visit(trace.work[index]);
  }
}

KernelList list_kernels_of_steps(const Trace& trace, const Analysis& analysis,
                                 const std::vector<size_t>& steps) {
  const size_t configs = trace.kernel_configs.size();
  std::vector<double> weight(configs, -1);
  std::vector<size_t> steps_with_it(configs);
  std::vector<size_t> last_step(configs, SIZE_MAX);
  for (const size_t step : steps) {
    for_each_kernel(trace, analysis.steps.items[step], [&](const GpuWork& item) {
      weight[item.detail] =
          std::max(weight[item.detail], 0.0) + static_cast<double>(item.duration_ns());
      if (std::exchange(last_step[item.detail], step) != step) ++steps_with_it[item.detail];
    });
  }
  std::vector<bool> is_passing(configs);
  for (size_t config = 0; config < configs; ++config) {
    is_passing[config] = steps_with_it[config] < steps.size();
  }
  return list_kernels(trace, analysis.catalog, weight, is_passing, kMostPassingShapes);
}

void add_samples(const Trace& trace, const Steps& all_steps, const std::vector<size_t>& steps,
                 KernelList& list) {
  for (const std::span<const size_t> stretch : stretches_of(steps)) {
    std::vector<int64_t> calls(list.kernels.size());
    std::vector<int64_t> ns(list.kernels.size());
    for (const size_t step : stretch) {
      for_each_kernel(trace, all_steps.items[step], [&](const GpuWork& item) {
        ++calls[list.of_config[item.detail]];
        ns[list.of_config[item.detail]] += item.duration_ns();
      });
    }
    const auto length = static_cast<double>(stretch.size());
    for (size_t index = 0; index < list.kernels.size(); ++index) {
      KernelSummary& kernel = list.kernels[index];
      kernel.calls += static_cast<double>(calls[index]);
      kernel.ns += static_cast<double>(ns[index]);
      kernel.call_samples.push_back(static_cast<double>(calls[index]) / length);
      kernel.ns_samples.push_back(static_cast<double>(ns[index]) / length);
    }
  }
  for (KernelSummary& kernel : list.kernels) {
    kernel.calls /= static_cast<double>(steps.size());
    kernel.ns /= static_cast<double>(steps.size());
  }
}

// A kernel's n-th launch gets the mean of its n-th launches in all the steps that have one.
void average_times(const Trace& trace, const Steps& all_steps, const std::vector<size_t>& steps,
                   const KernelList& list, StepSequence& sequence) {
  std::vector<std::vector<size_t>> positions(list.kernels.size());
  for (size_t position = 0; position < sequence.items.size(); ++position) {
    positions[sequence.items[position].kernel].push_back(position);
    sequence.items[position].ns = 0;
  }
  std::vector<double> launches(sequence.items.size());
  std::vector<size_t> seen;
  for (const size_t step : steps) {
    seen.assign(list.kernels.size(), 0);
    for_each_kernel(trace, all_steps.items[step], [&](const GpuWork& item) {
      const Index kernel = list.of_config[item.detail];
      if (seen[kernel] == positions[kernel].size()) return;
      const size_t position = positions[kernel][seen[kernel]++];
      sequence.items[position].ns += static_cast<double>(item.duration_ns());
      ++launches[position];
    });
  }
  for (size_t position = 0; position < launches.size(); ++position) {
    sequence.items[position].ns /= launches[position];
  }
}

}  // namespace

void summarize_kernels_per_step(const Trace& trace, const Analysis& analysis,
                                const std::vector<size_t>& steps, bool use_ranges,
                                RunSummary& summary) {
  KernelList list = list_kernels_of_steps(trace, analysis, steps);
  add_samples(trace, analysis.steps, steps, list);
  const Step& typical = analysis.steps.items[analysis.steps.typical().value_or(steps.front())];
  summary.sequence = sequence_of(trace, typical.work, use_ranges);
  for (SequencedKernel& item : summary.sequence.items) item.kernel = list.of_config[item.kernel];
  average_times(trace, analysis.steps, steps, list, summary.sequence);
  summary.kernels = std::move(list.kernels);
}

std::vector<KernelSummary> summarize_kernels_per_call(const Trace& trace,
                                                      const KernelCatalog& catalog) {
  const auto counts = [](const GpuWork& item) { return item.is_kernel() && item.timed; };
  std::vector<double> weight(trace.kernel_configs.size(), -1);
  for (const GpuWork& item : trace.work) {
    if (!counts(item)) continue;
    weight[item.detail] =
        std::max(weight[item.detail], 0.0) + static_cast<double>(item.duration_ns());
  }
  KernelList list = list_kernels(trace, catalog, weight, std::vector<bool>(weight.size(), true),
                                 kMostShapesWithoutSteps);
  std::vector<std::vector<double>> durations(list.kernels.size());
  for (const GpuWork& item : trace.work) {
    if (!counts(item)) continue;
    durations[list.of_config[item.detail]].push_back(static_cast<double>(item.duration_ns()));
  }
  for (size_t index = 0; index < list.kernels.size(); ++index) {
    KernelSummary& kernel = list.kernels[index];
    kernel.calls = static_cast<double>(durations[index].size());
    for (const std::span<const double> stretch : stretches_of(durations[index])) {
      const double sum = std::accumulate(stretch.begin(), stretch.end(), 0.0);
      kernel.ns += sum;
      kernel.call_samples.push_back(1);
      kernel.ns_samples.push_back(sum / static_cast<double>(stretch.size()));
    }
  }
  return std::move(list.kernels);
}

}  // namespace stepscope
