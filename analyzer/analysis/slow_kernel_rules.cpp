#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/kernel_name.h"
#include "analysis/rule.h"
#include "base/units.h"

// Findings about single kernels that could run faster.
namespace stepscope {
namespace {

constexpr int kVectorBytes = 16;  // The widest load, which tensor-core kernels are built on.
constexpr size_t kMostOfOneId = 3;
constexpr double kKernelWorthTuning = 0.03;  // Of kernel time.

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
    const int64_t unit = size >= 1024 ? 16 : multiple;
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
  int64_t size = std::max(if_odd(n, 64), if_odd(k, 64));
  if (size == 0) size = if_odd(m, 16'384);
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
};

void add_unaligned(const Case& run, const KernelRow& row, UnalignedProducts& found) {
  const std::string_view name = run.trace.strings[run.kind_of(row).name];
  const Alignment alignment = alignment_in_name(name);
  if (alignment == Alignment::kFine) return;
  const bool narrow = alignment == Alignment::kNarrow;
  bool sized = false;
  for (const SizedProduct& product : run.attribution.products) {
    const auto odd = product.kind == row.kind ? odd_size_of(product, name, narrow) : std::nullopt;
    if (!odd) continue;
    sized = true;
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
  if (!narrow) return;
  found.ns += run.per_step(row.total_ns);
  found.launches += run.per_step(row.count);
  if (!sized) found.evidence.emplace_back(run.per_step(row.total_ns), run.describe(row));
  if (found.costliest_narrow == kNoIndex) found.costliest_narrow = row.example;
}

void find_unaligned_gemms(const Case& run, Findings& findings) {
  UnalignedProducts found;
  for (const KernelRow& row : run.overview().kernels) {
    if (run.kind_of(row).kernel_class == KernelClass::kGemm) add_unaligned(run, row, found);
  }
  if (run.of_kernel_time(found.ns) < 0.01) return;
  Finding finding{.id = "unaligned-gemm", .ns_per_step = std::llround(found.ns)};
  const std::string cost =
      fmt::format("{} {}, with {} of kernel time", count_of(found.launches, "matrix product"),
                  run.per_step_words(), format_percent(run.of_kernel_time(found.ns)));
  // A size that is known for a small part of the time may not be the one that matters.
  if (found.odd && found.sized_ns >= found.ns / 3) {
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
        "Pad that dimension to {} with zeros, and mask the padding where it would count, as in a "
        "softmax.",
        odd.padded());
  } else {
    finding.message = cost +
                      ", fell back to kernels with narrow loads, as happens when a dimension is "
                      "not a multiple of 8.";
    finding.remedy =
        "Pad the odd dimension, often the vocabulary size, to a multiple of 8 or 16. To have it "
        "named here, trace with shapes "
        "(record_shapes=True) or annotate the range with [mnk=MxNxK].";
    if (found.odd) {
      finding.message +=
          fmt::format(" The sizes are known for only a few; one is {}, to be padded to {}.",
                      format_count(static_cast<double>(found.odd->size)),
                      format_count(static_cast<double>(found.odd->padded())));
    }
    found.example = found.costliest_narrow;
  }
  std::ranges::sort(found.evidence, std::greater());
  found.evidence.resize(std::min(found.evidence.size(), kMostOfOneId));
  for (auto& [ns, line] : found.evidence) finding.evidence.push_back(std::move(line));
  run.point_at_kernel(finding, found.example);
  findings.push_back(std::move(finding));
}

// These spend registers on purpose, and hide latency in other ways than by occupancy.
bool is_compute_class(KernelClass kernel_class) {
  return kernel_class == KernelClass::kGemm || kernel_class == KernelClass::kConvolution ||
         kernel_class == KernelClass::kAttention || kernel_class == KernelClass::kCollective;
}

std::optional<double> of_peak_bandwidth(const std::optional<Throughput>& throughput) {
  return throughput ? throughput->of_peak_bandwidth : std::nullopt;
}

std::optional<Finding> register_finding(const Case& run, const KernelRow& row) {
  const std::optional<Occupancy>& occupancy = run.analysis.catalog.configs[row.config].occupancy;
  if (!occupancy || !occupancy->registers_for_next_block || occupancy->fraction > 0.35 ||
      occupancy->waves.value_or(2) <= 1 || of_peak_bandwidth(row.throughput).value_or(0) >= 0.6) {
    return {};
  }
  const KernelConfig& config = run.trace.kernel_configs[row.config];
  KernelConfig leaner = config;
  leaner.registers = *occupancy->registers_for_next_block;
  const Device* device = run.trace.device_of(run.trace.work[row.example]);
  const std::optional<Occupancy> next = device ? occupancy_of(leaner, *device) : std::nullopt;
  if (!next) return {};
  const int threads = config.block[0] * config.block[1] * config.block[2];

  Finding finding{.id = "register-limited",
                  .ns_per_step = std::llround(run.per_step(row.total_ns))};
  finding.message = fmt::format(
      "{} is held to {} occupancy by its {} registers a thread. At {} registers the next block "
      "fits, for {}.",
      run.kind_of(row).short_name, format_percent(occupancy->fraction), config.registers,
      leaner.registers, format_percent(next->fraction));
  finding.evidence.push_back(run.describe(row));
  finding.evidence.push_back(fmt::format(
      "A multiprocessor holds {} of {} threads. {} needs many warps to hide the memory's latency.",
      count_of(occupancy->blocks_per_sm, "block"), threads,
      run.kind_of(row).kernel_class == KernelClass::kOther ? "If it is memory-bound, it"
                                                           : "A memory-bound kernel like this"));
  finding.remedy = fmt::format(
      "Get it to {} registers: unroll less, keep fewer values live, or compile it with "
      "__launch_bounds__({}, {}) and check that nothing spills.",
      leaner.registers, threads, occupancy->blocks_per_sm + 1);
  run.point_at_kernel(finding, row.example);
  return finding;
}

// A shorter launch is bound by latency, and could not reach the peak anyway.
bool is_slow_for_its_bytes(const std::optional<Throughput>& throughput, double ns_per_launch) {
  constexpr double kShortestNs = 15'000;
  return of_peak_bandwidth(throughput).value_or(1) < 0.3 &&
         throughput->of_peak_flops.value_or(0) < 0.1 && ns_per_launch >= kShortestNs;
}

Finding bandwidth_finding(std::string_view name, const Throughput& throughput, double ns) {
  Finding finding{.id = "low-bandwidth", .ns_per_step = std::llround(ns)};
  finding.message = fmt::format(
      "{} moves an estimated {}/s, {} of the device's peak. At the peak, its {} would be {}.", name,
      format_bytes(*throughput.bytes_per_s), format_percent(*throughput.of_peak_bandwidth),
      format_duration(ns), format_duration(ns * *throughput.of_peak_bandwidth));
  finding.evidence.push_back(fmt::format(
      "It has {} to read and write each time, going by {}.{}",
      format_bytes(*throughput.bytes_per_launch), source_words(throughput),
      throughput.fits_in_l2.value_or(false) ? " That fits in L2, which is faster still." : ""));
  return finding;
}

std::optional<Finding> kernel_bandwidth_finding(const Case& run, const KernelRow& row) {
  if (!is_slow_for_its_bytes(row.throughput,
                             static_cast<double>(row.total_ns) / static_cast<double>(row.count)))
    return {};
  Finding finding =
      bandwidth_finding(run.kind_of(row).short_name, *row.throughput, run.per_step(row.total_ns));
  finding.evidence.push_back(run.describe(row));
  finding.remedy =
      "Have neighbouring threads touch neighbouring addresses, load 16 bytes at a time, pass over "
      "the data once, and launch enough blocks to fill the GPU.";
  run.point_at_kernel(finding, row.example);
  return finding;
}

// An operation split over several kernels sends its intermediate results through memory.
void find_slow_operations(const Case& run, Findings& findings) {
  size_t found = 0;
  for (const Operation& operation : run.overview().operations) {
    if (found == kMostOfOneId || run.of_kernel_time(operation.kernel_ns) < 2 * kKernelWorthTuning)
      break;
    const GpuWork& longest = run.trace.work[operation.example];
    const Index kind = run.analysis.catalog.configs[longest.detail].kind;
    if (operation.kernels < 1.5 * operation.calls ||
        is_compute_class(run.analysis.catalog.kinds[kind].kernel_class) ||
        run.attribution.throughput[kind] ||
        !is_slow_for_its_bytes(operation.throughput, operation.kernel_ns / operation.calls)) {
      continue;
    }
    Finding finding = bandwidth_finding("The operation " + operation.name, *operation.throughput,
                                        operation.kernel_ns);
    finding.evidence.push_back(fmt::format("It runs {} {}, as {}; the longest is {}.",
                                           times_text(operation.calls), run.per_step_words(),
                                           count_of(operation.kernels / operation.calls, "kernel"),
                                           run.analysis.catalog.kinds[kind].short_name));
    finding.remedy =
        "Fuse its kernels into one, so that intermediate results stay in registers or shared "
        "memory.";
    run.point_at_kernel(finding, operation.example);
    findings.push_back(std::move(finding));
    ++found;
  }
}

}  // namespace

void find_slow_kernels(const Case& run, Findings& findings) {
  find_unaligned_gemms(run, findings);
  for (const auto rule : {register_finding, kernel_bandwidth_finding}) {
    size_t found = 0;
    for (const KernelRow& row : run.overview().kernels) {
      if (found == kMostOfOneId ||
          run.of_kernel_time(run.per_step(row.total_ns)) < kKernelWorthTuning)
        break;
      if (is_compute_class(run.kind_of(row).kernel_class)) continue;
      if (std::optional<Finding> finding = rule(run, row)) {
        findings.push_back(std::move(*finding));
        ++found;
      }
    }
  }
  find_slow_operations(run, findings);
}

}  // namespace stepscope
