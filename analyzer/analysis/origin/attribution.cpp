#include "analysis/origin/attribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/kernels/throughput.h"
#include "analysis/steps_under_study.h"
#include "base/error.h"
#include "base/regex.h"
#include "model/names/kernel_name.h"

namespace stepscope {
namespace {

// What each launch of a kernel does, whoever launched it. By kind.
std::vector<std::optional<WorkAmount>> amounts_by_kind(const Trace& trace,
                                                       const KernelCatalog& catalog,
                                                       const std::vector<BytesRule>& rules) {
  std::vector<std::optional<WorkAmount>> amounts;
  amounts.reserve(catalog.kinds.size());
  for (const KernelKind& kind : catalog.kinds) {
    amounts.push_back(amount_from_kernel_name(trace.strings[kind.name]));
  }
  for (const BytesRule& rule : rules) {
    const Regex pattern(rule.pattern);
    bool matched = false;
    for (size_t at = 0; at < amounts.size(); ++at) {
      const KernelKind& kind = catalog.kinds[at];
      if (!pattern.found_in(kind.short_name) && !pattern.found_in(trace.strings[kind.name]))
        continue;
      matched = true;
      if (!amounts[at]) amounts[at].emplace();
      amounts[at]->source = "option";
      amounts[at]->bytes = rule.bytes;
    }
    if (!matched)
      throw Error(fmt::format("--bytes: no kernel's name matches \"{}\"", rule.pattern));
  }
  return amounts;
}

std::optional<int> element_bytes_of_type(std::string_view type) {
  if (type.ends_with("64")) return 8;
  if (type.ends_with("32")) return 4;
  if (type.ends_with("16")) return 2;
  return type.ends_with('8') ? std::optional(1) : std::nullopt;
}

// The kernels launched within one range whose amount of work is known.
struct DescribedWork {
  const WorkAmount* amount = nullptr;
  std::string_view label;
  int64_t total_ns = 0;
  Index longest = kNoIndex;
  bool has_own_amount = false;  // The call of its kernel says what that did.
};

struct OperationSums {
  std::set<Index> ranges;
  int64_t kernels = 0;
  int64_t kernel_ns = 0;
  Index longest = kNoIndex;
  ThroughputMeter meter;
};

class Attributor {
 public:
  Attributor(const StepsUnderStudy& studied, const std::vector<BytesRule>& rules)
      : focus_(studied),
        trace_(studied.trace),
        own_amounts_(amounts_by_kind(studied.trace, studied.analysis.catalog, rules)),
        meters_(own_amounts_.size()),
        ns_by_label_(own_amounts_.size()) {}

  void add(Index work) {
    const GpuWork& kernel = trace_.work[work];
    if (!kernel.is_kernel() || !kernel.timed) return;
    const Index kind = kind_of(work);
    if (own_amounts_[kind]) credit(work, *own_amounts_[kind], kernel.duration_ns());

    const bool is_described = describe_by_call(work);
    const Origin origin = focus_.context.origin_of(work);
    const Index range = origin.op != kNoIndex ? origin.op : origin.range;
    if (range == kNoIndex) return;
    const std::string_view label = focus_.context.label_of(origin);
    describe(work, origin, label, is_described);
    if (focus_.is_step_marker(trace_.ranges[range])) return;
    ns_by_label_[kind][label] += kernel.duration_ns();
    OperationSums& sums = operations_[label];
    sums.ranges.insert(sums.ranges.end(), range);
    ++sums.kernels;
    sums.kernel_ns += kernel.duration_ns();
    keep_longer(sums.longest, work);
  }

  Attribution finish(double steps) {
    for (const auto& [range, described] : described_) settle(described);
    for (const DescribedWork& product : called_products_) settle_product(product);
    Attribution result;
    for (size_t kind = 0; kind < meters_.size(); ++kind) {
      result.throughput.push_back(meters_[kind].result());
      const auto most = std::ranges::max_element(ns_by_label_[kind], {},
                                                 [](const auto& entry) { return entry.second; });
      result.launched_by.emplace_back(most == ns_by_label_[kind].end() ? "" : most->first);
    }
    for (const auto& [label, sums] : operations_) {
      result.operations.push_back(
          {{std::string(label), static_cast<double>(sums.ranges.size()) / steps,
            static_cast<double>(sums.kernels) / steps, static_cast<double>(sums.kernel_ns) / steps,
            sums.meter.result()},
           sums.longest});
    }
    std::ranges::stable_sort(result.operations, std::greater(), &Operation::kernel_ns);
    for (auto& [key, product] : products_) {
      product.launches /= steps;
      product.ns /= steps;
      product.flops /= steps;
      result.products.push_back(product);
    }
    for (auto& [key, sums] : product_sums_) {
      auto& [totals, meter] = sums;
      totals.calls /= steps;
      totals.ns /= steps;
      totals.of_peak = meter.result().value_or(Throughput()).of_peak_flops;
      result.product_totals.push_back(totals);
    }
    std::ranges::stable_sort(result.product_totals, std::greater(), &ProductTotals::ns);
    return result;
  }

 private:
  Index kind_of(Index work) const {
    return focus_.analysis.catalog.configs[trace_.work[work].detail].kind;
  }

  void keep_longer(Index& longest, Index work) const {
    if (longest == kNoIndex || trace_.work[work].duration_ns() > trace_.work[longest].duration_ns())
      longest = work;
  }

  const std::optional<WorkAmount>& amount_of(const Range& range, const GpuWork& kernel) {
    const bool has_shapes = range.kind == RangeKind::kOperator && range.detail != kNoIndex;
    const bool lacks_types = has_shapes && trace_.range_details[range.detail].types == kEmptyString;
    const StringId type_from = lacks_types ? trace_.config_of(kernel).name : kEmptyString;
    const auto [entry, added] = range_amounts_.try_emplace({range.name, range.detail, type_from});
    if (!added) return entry->second;
    entry->second = amount_from_annotation(trace_.strings[range.name]);
    if (!entry->second && has_shapes) {
      const RangeDetail& detail = trace_.range_details[range.detail];
      entry->second = amount_from_shapes(trace_.strings[range.name], trace_.strings[detail.shapes],
                                         trace_.strings[detail.types],
                                         element_bytes_in_name(trace_.strings[type_from]));
    }
    return entry->second;
  }

  // The launches of one call to cuBLAS follow each other, under one stack.
  bool describe_by_call(Index work) {
    const Index source = trace_.source_of(trace_.work[work]);
    if (source == kNoIndex || trace_.sources[source].product.batch == 0) return false;
    const MatrixProduct& product = trace_.sources[source].product;
    const auto [amount, added] =
        product_amounts_.try_emplace({product.mnk, product.batch, product.type});
    if (added) {
      const std::string_view type = trace_.strings[product.type];
      amount->second = amount_of_product("cublas", {product.mnk[0], product.mnk[1], product.mnk[2]},
                                         product.batch, element_bytes_of_type(type));
      amount->second.type = type;
    }
    if (product.is_first_launch != 0 || called_products_.empty() ||
        called_products_.back().amount != &amount->second)
      called_products_.push_back({&amount->second});
    called_products_.back().total_ns += trace_.work[work].duration_ns();
    keep_longer(called_products_.back().longest, work);
    return true;
  }

  void settle_product(const DescribedWork& product) {
    if (!own_amounts_[kind_of(product.longest)])
      credit(product.longest, *product.amount, product.total_ns);
  }

  // An outer operator's shapes say nothing of what an inner one does; an annotation covers all.
  void describe(Index work, const Origin& origin, std::string_view label, bool has_own_amount) {
    std::vector<Index> stack = focus_.context.stack_of(work);
    std::ranges::reverse(stack);
    for (const Index at : stack) {
      const Range& range = trace_.ranges[at];
      if (range.kind == RangeKind::kOperator && at != origin.op) continue;
      const std::optional<WorkAmount>& amount = amount_of(range, trace_.work[work]);
      if (!amount) continue;
      DescribedWork& described = described_[at];
      described.amount = &*amount;
      described.has_own_amount |= has_own_amount;
      if (at == origin.op || (origin.op == kNoIndex && at == origin.range)) described.label = label;
      described.total_ns += trace_.work[work].duration_ns();
      keep_longer(described.longest, work);
      return;
    }
  }

  // Of several kernels, none is known to have done the amount, unless the rest are mere helpers.
  void settle(const DescribedWork& described) {
    const GpuWork& main = trace_.work[described.longest];
    if (const auto operation = operations_.find(described.label); operation != operations_.end()) {
      operation->second.meter.add(trace_, main, *described.amount, described.total_ns);
    }
    const bool is_product =
        described.amount->mnk &&
        focus_.analysis.catalog.kind_of(main).kernel_class == KernelClass::kGemm;
    if (!own_amounts_[kind_of(described.longest)] && !described.has_own_amount &&
        (is_product || main.duration_ns() * 10 >= described.total_ns * 9)) {
      credit(described.longest, *described.amount, main.duration_ns());
    }
  }

  void credit(Index work, const WorkAmount& amount, int64_t ns) {
    const Index kind = kind_of(work);
    meters_[kind].add(trace_, trace_.work[work], amount, ns);
    if (!amount.mnk) return;
    const SizedProduct fresh{
        .kind = kind, .mnk = *amount.mnk, .element_bytes = amount.element_bytes, .example = work};
    SizedProduct& product = products_.try_emplace({kind, *amount.mnk}, fresh).first->second;
    product.launches += 1;
    product.ns += static_cast<double>(ns);
    product.flops += amount.flops.value_or(0);

    const auto [m, n, k] = *amount.mnk;
    const double one_flops =
        2.0 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
    const int64_t batch =
        std::max<int64_t>(std::llround(amount.flops.value_or(0) / std::max(one_flops, 1.0)), 1);
    auto& [totals, meter] = product_sums_[{*amount.mnk, batch, amount.type}];
    totals = {*amount.mnk, batch, std::string(amount.type), totals.calls + 1,
              totals.ns + static_cast<double>(ns)};
    meter.add(trace_, trace_.work[work], amount, ns);
  }

  const StepsUnderStudy& focus_;
  const Trace& trace_;
  std::vector<std::optional<WorkAmount>> own_amounts_;
  std::vector<ThroughputMeter> meters_;
  std::vector<std::map<std::string_view, int64_t>> ns_by_label_;
  std::map<std::array<uint32_t, 3>, std::optional<WorkAmount>> range_amounts_;
  std::map<Index, DescribedWork> described_;
  std::map<std::string_view, OperationSums> operations_;
  std::map<std::pair<Index, std::array<int64_t, 3>>, SizedProduct> products_;
  std::map<std::tuple<std::array<int32_t, 3>, int32_t, StringId>, WorkAmount> product_amounts_;
  std::vector<DescribedWork> called_products_;
  std::map<std::tuple<std::array<int64_t, 3>, int64_t, std::string_view>,
           std::pair<ProductTotals, ThroughputMeter>>
      product_sums_;
};

}  // namespace

Attribution attribute_kernels(const StepsUnderStudy& studied, const std::vector<BytesRule>& rules) {
  constexpr size_t kMostOfOneStep = 300'000;
  Attributor attributor(studied, rules);
  double steps = 0;
  for (const Step* step : sample_of(studied.steps)) {
    const size_t size = step->work.size();
    const size_t taken = std::min(size, kMostOfOneStep);
    for (const Index work : std::span(step->work).subspan((size - taken) / 2, taken)) {
      attributor.add(work);
    }
    steps += size == 0 ? 1 : static_cast<double>(taken) / static_cast<double>(size);
  }
  return attributor.finish(steps);
}

}  // namespace stepscope
