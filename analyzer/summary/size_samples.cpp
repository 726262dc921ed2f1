#include "summary/size_samples.h"

#include <cmath>
#include <numeric>
#include <set>

#include "base/quantile.h"
#include "model/names/kernel_name.h"
#include "summary/stretches.h"

namespace stepscope {
namespace {

constexpr size_t kKernelsNearTheInput = 32;
constexpr double kLeastSpreadOfSizes = 1.05;  // Of the largest over the smallest.
constexpr double kLeastCorrelationWithSize = 0.8;

bool spreads(const std::vector<double>& values) {
  return std::ranges::max(values) > kLeastSpreadOfSizes * std::ranges::min(values);
}

double correlation_of(const std::vector<double>& a, const std::vector<double>& b) {
  const auto covariance = [](const std::vector<double>& x, const std::vector<double>& y) {
    const double x_mean = mean(x);
    const double y_mean = mean(y);
    double sum = 0;
    for (size_t at = 0; at < x.size(); ++at) sum += (x[at] - x_mean) * (y[at] - y_mean);
    return sum;
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
}

// Later kernels would show a change in the model as one in its input.
std::pair<std::string, std::vector<double>> sizes_by_grid(const Analysis& analysis,
                                                          const std::vector<size_t>& steps) {
  const Trace& trace = analysis.trace;
  std::vector<double> kernel_ns;
  kernel_ns.reserve(steps.size());
  for (const size_t step : steps)
    kernel_ns.push_back(static_cast<double>(analysis.step_measures[step].counts.compute_ns()));
  if (steps.size() < 3 || !spreads(kernel_ns)) return {};

  std::vector<StringId> in_order;
  std::map<StringId, std::vector<double>> blocks_by_name;
  for (size_t at = 0; at < steps.size(); ++at) {
    const std::vector<Index>& work = analysis.steps.items[steps[at]].work;
    for (const Index index : std::span(work).first(std::min(work.size(), kKernelsNearTheInput))) {
      if (!trace.work[index].is_kernel()) continue;
      const KernelConfig& config = trace.config_of(trace.work[index]);
      std::vector<double>& blocks = blocks_by_name[config.name];
      if (blocks.size() != at) continue;
      if (at == 0) in_order.push_back(config.name);
      blocks.push_back(static_cast<double>(config.grid[0]) * config.grid[1] * config.grid[2]);
    }
  }
  // A coarse grid, with a block for many tokens, tells fewer sizes apart.
  std::pair<std::string, std::vector<double>> best;
  size_t most_sizes = 0;
  for (const StringId name : in_order) {
    const std::vector<double>& blocks = blocks_by_name[name];
    if (blocks.size() < steps.size() || !spreads(blocks) ||
        correlation_of(blocks, kernel_ns) < kLeastCorrelationWithSize) {
      continue;
    }
    const size_t sizes = std::set<double>(blocks.begin(), blocks.end()).size();
    if (sizes <= most_sizes) continue;
    most_sizes = sizes;
    best = {canonical_kernel_name(trace.strings[name]), blocks};
  }
  return best;
}

std::pair<std::string, std::vector<double>> sizes_of_steps(const Analysis& analysis,
                                                           const std::vector<size_t>& steps) {
  std::vector<double> tokens;
  for (const size_t step : steps) {
    const std::optional<int64_t>& stated = analysis.steps.items[step].label.tokens;
    if (!stated) return sizes_by_grid(analysis, steps);
    tokens.push_back(static_cast<double>(*stated));
  }
  return {std::string(kTokenGauge), std::move(tokens)};
}

}  // namespace

SizeSamples size_samples_of(const Analysis& analysis) {
  const std::vector<size_t> steps = analysis.steps.representative();
  if (steps.empty()) return {};
  const auto [gauge, sizes] = sizes_of_steps(analysis, steps);
  if (gauge.empty()) return {};
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  if (steps.size() > kMostSamples)
    std::ranges::stable_sort(order, {}, [&, &of = sizes](size_t at) { return of[at]; });
  const auto stretches = stretches_of(order);

  SizeSamples samples{gauge, std::vector<double>(stretches.size())};
  std::vector<KernelSamples*> by_kind(analysis.catalog.kinds.size());
  const auto add_kernel = [&](const GpuWork& item, size_t sample) {
    KernelSamples*& kernel = by_kind[analysis.catalog.configs[item.detail].kind];
    if (kernel == nullptr) {
      kernel = &samples.kernels[canonical_kernel_name(analysis.trace.name_of(item))];
      kernel->calls.resize(stretches.size());
      kernel->ns.resize(stretches.size());
    }
    ++kernel->calls[sample];
    kernel->ns[sample] += static_cast<double>(item.duration_ns());
  };
  for (size_t sample = 0; sample < stretches.size(); ++sample) {
    for (const size_t at : stretches[sample]) {
      samples.sizes[sample] += sizes[at];
      for (const MetricInfo& info : kMetrics) {
        const auto value = info.in(analysis.step_measures[steps[at]], analysis.coverage);
        if (!value) continue;
        samples.metrics[info.metric].resize(stretches.size());
        samples.metrics[info.metric][sample] += static_cast<double>(*value);
      }
      for (const Index index : analysis.steps.items[steps[at]].work) {
        if (analysis.trace.work[index].is_kernel()) add_kernel(analysis.trace.work[index], sample);
      }
    }
  }
  const auto make_means = [&](std::vector<double>& sums) {
    for (size_t at = 0; at < sums.size(); ++at)
      sums[at] /= static_cast<double>(stretches[at].size());
  };
  make_means(samples.sizes);
  for (auto& [metric, sums] : samples.metrics) make_means(sums);
  for (auto& [name, kernel] : samples.kernels) {
    make_means(kernel.calls);
    make_means(kernel.ns);
  }
  return samples;
}

}  // namespace stepscope
