#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "findings/kernel_tuning.h"
#include "findings/rule.h"

// A kernel or an operation moves its data far below the peak.
namespace stepscope {
namespace {

// A shorter launch is bound by latency, and could not reach the peak anyway.
constexpr double kShortestStreamingNs = 15'000;
constexpr double kLittleArithmetic = 0.1;     // Of the peak.
constexpr double kFewestKernelsToFuse = 1.5;  // For each call of an operation.

bool is_slow_for_its_bytes(const std::optional<Throughput>& throughput, double ns_per_launch) {
  return of_peak_bandwidth(throughput).value_or(1) < kPoorShareOfPeak &&
         throughput->of_peak_flops.value_or(0) < kLittleArithmetic &&
         ns_per_launch >= kShortestStreamingNs;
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

Proposal proposal_of(Finding finding, const Throughput& throughput, const WorkFilter& is_meant,
                     bool is_of_library) {
  Proposal proposal{
      std::move(finding),
      fix_over_range(
          "that it reaches 60% of the peak bandwidth", {0.35, kNearPeak, 0.9},
          [&](double share) { return scaling(is_meant, *throughput.of_peak_bandwidth / share); })};
  if (is_of_library) proposal.possible_causes = {"unfused-attention", "layout-conversion"};
  return proposal;
}

std::optional<Proposal> kernel_bandwidth_finding(const RuleInput& run, const KernelRow& row) {
  if (!is_slow_for_its_bytes(row.throughput,
                             static_cast<double>(row.total_ns) / static_cast<double>(row.count)))
    return {};
  Finding finding =
      bandwidth_finding(run.kind_of(row).short_name, *row.throughput, run.per_step(row.total_ns));
  finding.evidence.push_back(run.describe(row));
  const bool is_of_library = is_library_kernel(run.name_of(row));
  finding.remedy =
      is_of_library ? remedy_for_library_kernel(run, row)
                    : "Have neighbouring threads touch neighbouring addresses, load 16 bytes at a "
                      "time, pass over the data once, and launch enough blocks to fill the GPU.";
  run.point_at_kernel(finding, row.example);
  return proposal_of(std::move(finding), *row.throughput, run.kernels_of({&row}), is_of_library);
}

// An operation split over several kernels sends its intermediate results through memory.
void find_slow_operations(const RuleInput& run, Findings& findings) {
  size_t found = 0;
  for (const Operation& operation : run.analysis.attribution.operations) {
    if (found == kMostOfOneKind || run.of_kernel_time(operation.kernel_ns) < 2 * kKernelWorthTuning)
      break;
    const GpuWork& longest = run.trace.work[operation.example];
    const Index kind = run.analysis.catalog.configs[longest.detail].kind;
    if (operation.kernels < kFewestKernelsToFuse * operation.calls ||
        is_compute_class(run.analysis.catalog.kinds[kind].kernel_class) ||
        run.analysis.attribution.throughput[kind] ||
        !is_slow_for_its_bytes(operation.throughput, operation.kernel_ns / operation.calls)) {
      continue;
    }
    Finding finding = bandwidth_finding("The operation " + operation.name, *operation.throughput,
                                        operation.kernel_ns);
    finding.evidence.push_back(fmt::format("It runs {} {}, as {}; the longest is {}.",
                                           times_text(operation.calls), run.per_step_words(),
                                           count_of(operation.kernels / operation.calls, "kernel"),
                                           run.analysis.catalog.kinds[kind].short_name));
    finding.remedy = run.remedy(
        {"Compile the code around it with torch.compile, which fuses these kernels into one.", "",
         "Fuse its kernels into one, so that intermediate results stay in registers or shared "
         "memory."});
    run.point_at_kernel(finding, operation.example);
    EventSet<GpuWork> kernels;
    for (const Step* step : run.replay.steps()) {
      for (const Index work : step->work) {
        if (run.context.label_of(run.context.origin_of(work)) == operation.name)
          kernels.insert(&run.trace.work[work]);
      }
    }
    findings.push_back(proposal_of(std::move(finding), *operation.throughput,
                                   is_among(std::move(kernels)),
                                   run.framework != Framework::kOther));
    ++found;
  }
}

}  // namespace

void find_low_bandwidth(const RuleInput& run, Findings& findings) {
  if (run.overview().bound == Bound::kShared) return;  // Kernels' times hold the others' turns.
  judge_costly_kernels(run, findings, kernel_bandwidth_finding);
  find_slow_operations(run, findings);
}

}  // namespace stepscope
