#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/units.h"
#include "findings/rule.h"
#include "model/names/kernel_name.h"

// Matrix products whose sizes rule out the fast kernels.
namespace stepscope {
namespace {

constexpr int kVectorBytes = 16;  // The widest load, which tensor-core kernels are built on.
constexpr double kLeastUnalignedShare = 0.01;  // Of kernel time. Padding is an easy fix.
constexpr int64_t kSmallestOddColumns = 64;    // Smaller products are too cheap to matter.
constexpr int64_t kSmallestOddRows = 16'384;   // Fewer are most likely a batch.
constexpr int64_t kSizeWorthWiderPadding = 1024;
// A size that is known for a smaller part of the time may not be the one that matters.
constexpr double kLeastSizedShare = 1.0 / 3;

enum class Alignment { kUnsaid, kNarrow, kFine };

// CUTLASS names the elements in a load (`align2`), as does cuBLAS for each operand (`aligna2`).
Alignment alignment_in_name(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  // Kernels without tensor cores load one element at a time whatever the sizes.
  if (has("simt") || has("ffma") || has("sgemm") || has("gemv") || has("gemmSN") || has("gemmk1"))
    return Alignment::kFine;
  const size_t at = name.find("_align");
  const size_t digit = at == std::string_view::npos ? at : name.find_first_of("0123456789", at);
  if (digit == std::string_view::npos || digit > at + 7) {
    return has("nvjet") || has("_xmma_") || has("ldg8") ? Alignment::kFine : Alignment::kUnsaid;
  }
  const int elements = name.substr(digit).starts_with("16") ? 16 : name[digit] - '0';
  return elements * element_bytes_in_name(name).value_or(2) < kVectorBytes ? Alignment::kNarrow
                                                                           : Alignment::kFine;
}

struct OddSize {
  std::array<int64_t, 3> mnk{};
  int64_t size = 0;
  int64_t multiple = 0;

  int64_t padded() const {
    const int64_t unit = size >= kSizeWorthWiderPadding ? 16 : multiple;
    return (size + unit - 1) / unit * unit;
  }
};

// The largest size that rules out wide loads. Unless the kernel is known to make narrow ones, small
// sizes are let be, and so is an M that may well count the rows of a row-major matrix.
std::optional<OddSize> odd_size_of(const SizedProduct& product, std::string_view kernel,
                                   bool narrow) {
  const int element_bytes =
      product.element_bytes.value_or(element_bytes_in_name(kernel).value_or(2));
  const auto if_odd = [&](int64_t size, int64_t smallest) {
    return size >= (narrow ? 2 : smallest) && size * element_bytes % kVectorBytes != 0 ? size : 0;
  };
  const auto [m, n, k] = product.mnk;
  int64_t size = std::max(if_odd(n, kSmallestOddColumns), if_odd(k, kSmallestOddColumns));
  if (size == 0) size = if_odd(m, kSmallestOddRows);
  if (size == 0) return {};
  return OddSize{product.mnk, size, element_bytes == 1 ? 16 : 8};
}

struct UnalignedProducts {
  double ns = 0;
  double launches = 0;
  double sized_ns = 0;  // Of the products whose odd size is known.
  double odd_ns = 0;
  std::set<int64_t> odd_sizes;
  std::optional<OddSize> odd;  // That of the product with most time.
  std::vector<std::pair<double, std::string>> evidence;
  Index example = kNoIndex;
  Index costliest_narrow = kNoIndex;

  // What is unaligned of one kernel's launches in a step.
  struct OfKernel {
    const KernelRow* row = nullptr;
    double ns = 0;
    double sized_ns = 0;
    double flops = 0;
  };
  std::vector<OfKernel> kernels;
};

void add_unaligned(const RuleInput& run, const KernelRow& row, UnalignedProducts& found) {
  const std::string_view name = run.trace.strings[run.kind_of(row).name];
  const Alignment alignment = alignment_in_name(name);
  if (alignment == Alignment::kFine) return;
  const bool narrow = alignment == Alignment::kNarrow;
  bool sized = false;
  UnalignedProducts::OfKernel own{&row};
  for (const SizedProduct& product : run.analysis.attribution.products) {
    const auto odd = product.kind == row.kind ? odd_size_of(product, name, narrow) : std::nullopt;
    if (!odd) continue;
    sized = true;
    own.sized_ns += product.ns;
    own.flops += product.flops;
    found.sized_ns += product.ns;
    found.odd_sizes.insert(odd->size);
    if (!narrow) {
      found.ns += product.ns;
      found.launches += product.launches;
    }
    found.evidence.emplace_back(
        product.ns, fmt::format("{}: {}× with M×N×K = {}×{}×{}, {}.", run.kind_of(row).short_name,
                                format_count(product.launches), product.mnk[0], product.mnk[1],
                                product.mnk[2], format_duration(product.ns)));
    if (product.ns <= found.odd_ns) continue;
    found.odd_ns = product.ns;
    found.odd = odd;
    found.example = product.example;
  }
  own.ns = narrow ? run.per_step(row.total_ns) : own.sized_ns;
  if (own.ns > 0) found.kernels.push_back(own);
  if (!narrow) return;
  found.ns += run.per_step(row.total_ns);
  found.launches += run.per_step(row.count);
  if (!sized) found.evidence.emplace_back(run.per_step(row.total_ns), run.describe(row));
  if (found.costliest_narrow == kNoIndex) found.costliest_narrow = row.example;
}

// By kind: whether most of its time goes into those products. A fused kernel takes any length.
std::vector<bool> kinds_of_unfused_attention(const RuleInput& run, const Findings& findings) {
  std::vector<int64_t> balance_ns(run.analysis.catalog.kinds.size());
  for (const Proposal& proposal : findings) {
    if (proposal.finding.id != "unfused-attention") continue;
    for (const Index work : run.replay.steps().front()->work) {
      const GpuWork& item = run.trace.work[work];
      if (!item.is_kernel()) continue;
      balance_ns[run.analysis.catalog.configs[item.detail].kind] +=
          proposal.fix.likely.time_scale(item) == 1 ? -item.duration_ns() : item.duration_ns();
    }
  }
  std::vector<bool> kinds(balance_ns.size());
  std::transform(balance_ns.begin(), balance_ns.end(), kinds.begin(),
                 [](int64_t ns) { return ns > 0; });
  return kinds;
}

// In FLOP a nanosecond. Empty unless the step has enough such products to go by.
std::optional<double> rate_of_aligned(const RuleInput& run, const UnalignedProducts& found) {
  constexpr double kLeastShareOfUnaligned = 0.05;
  double flops = 0;
  double ns = 0;
  for (const SizedProduct& product : run.analysis.attribution.products) {
    if (std::ranges::any_of(found.kernels,
                            [&](const auto& kernel) { return kernel.row->kind == product.kind; }))
      continue;
    flops += product.flops;
    ns += product.ns;
  }
  return ns > kLeastShareOfUnaligned * found.ns ? std::optional(flops / ns) : std::nullopt;
}

Fix fix_for(const RuleInput& run, const UnalignedProducts& found) {
  constexpr double kUsualGain = 3;
  constexpr double kGreatestGain = 10;
  constexpr double kLeastGain = 1.5;  // The aligned products may be small, and so slow too.
  const std::optional<double> rate =
      found.sized_ns > 0 ? rate_of_aligned(run, found) : std::nullopt;
  const auto change_at = [&](double speed) {
    std::vector<double> scales(run.analysis.catalog.kinds.size(), 1);
    for (const UnalignedProducts::OfKernel& kernel : found.kernels) {
      const double gain = rate && kernel.flops > 0
                              ? std::max(*rate * kernel.sized_ns / kernel.flops, kLeastGain)
                              : kUsualGain;
      const double saved_ns = kernel.ns * (1 - 1 / std::clamp(gain * speed, 1.0, kGreatestGain));
      scales[kernel.row->kind] = std::max(1 - saved_ns / run.per_step(kernel.row->total_ns), 0.0);
    }
    return run.scaling_by_kind(std::move(scales));
  };
  return fix_over_range(rate ? "these products at the rate of the aligned ones"
                             : "that these products get three times as fast",
                        {0.5, 1, 1.5}, change_at);
}

}  // namespace

void find_unaligned_gemms(const RuleInput& run, Findings& findings) {
  const std::vector<bool> of_attention = kinds_of_unfused_attention(run, findings);
  UnalignedProducts found;
  for (const KernelRow& row : run.kernels()) {
    if (run.kind_of(row).kernel_class == KernelClass::kGemm && !of_attention[row.kind])
      add_unaligned(run, row, found);
  }
  if (run.of_kernel_time(found.ns) < kLeastUnalignedShare) return;
  Finding finding{.id = "unaligned-gemm", .ns_per_step = std::llround(found.ns)};
  const std::string cost =
      fmt::format("{} {}, with {} of kernel time", count_of(found.launches, "matrix product"),
                  run.per_step_words(), format_percent(run.of_kernel_time(found.ns)));
  if (found.odd && found.sized_ns >= kLeastSizedShare * found.ns) {
    const OddSize& odd = *found.odd;
    std::array<int64_t, 3> padded = odd.mnk;
    std::ranges::replace(padded, odd.size, odd.padded());
    const std::string size = format_count(static_cast<double>(odd.size));
    const std::string cause =
        found.odd_sizes.size() == 1
            ? fmt::format("{} is not a multiple of {}. Padding it", size, odd.multiple)
            : fmt::format("{} sizes are not multiples of {}. Padding the costliest, {},",
                          found.odd_sizes.size(), odd.multiple, size);
    finding.message =
        fmt::format("{}, cannot use the fast kernels because {} to {} turns {} into {}.", cost,
                    cause, format_count(static_cast<double>(odd.padded())), fmt::join(odd.mnk, "×"),
                    fmt::join(padded, "×"));
    finding.remedy = fmt::format(
        "Pad that dimension to {}{}, and mask the padding where it would count, as in a softmax.",
        odd.padded(),
        run.remedy({" (it may be vocab_size, a layer's width or the sequence's length)", "",
                    " with zeros"}));
  } else {
    finding.message = cost +
                      ", fell back to kernels with narrow loads, as happens when a dimension is "
                      "not a multiple of 8.";
    finding.remedy =
        "Pad the odd dimension, often the vocabulary size, to a multiple of 8 or 16. To have it "
        "named here, use stepscope record" +
        run.remedy({", or torch.profiler with record_shapes=True.", "",
                    ", or annotate the range with [mnk=MxNxK]."});
    if (found.odd) {
      finding.message +=
          fmt::format(" The sizes are known for only a few; one is {}, to be padded to {}.",
                      format_count(static_cast<double>(found.odd->size)),
                      format_count(static_cast<double>(found.odd->padded())));
    }
    found.example = found.costliest_narrow;
  }
  std::ranges::sort(found.evidence, std::greater());
  found.evidence.resize(std::min(found.evidence.size(), kMostOfOneKind));
  for (auto& [ns, line] : found.evidence) finding.evidence.push_back(std::move(line));
  run.point_at_kernel(finding, found.example);
  Fix fix = fix_for(run, found);
  findings.push_back({std::move(finding), std::move(fix), {"layout-conversion"}});
}

}  // namespace stepscope
