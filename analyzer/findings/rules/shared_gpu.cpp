#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "findings/rule.h"

namespace stepscope {
namespace {

constexpr double kLeastSharedShare = 0.03;  // Of the step.
constexpr double kErrorOfEstimate = 0.4;

}  // namespace

// Other processes take turns on the GPU.
void find_shared_gpu(const RuleInput& run, Findings& findings) {
  const Sharing& sharing = run.analysis.sharing;
  const MeanStep& overview = run.overview();
  // Outside graphs a lost kernel would have been noticed, so only another process is left.
  const bool is_suspected = overview.bound == Bound::kUnclear &&
                            overview.counts.graph_launches == 0 && run.analysis.coverage.calls &&
                            run.trace.quality.notes().empty() && run.trace.gpu_readings.empty();
  const int64_t ns = is_suspected ? overview.gpu.long_queued : overview.shared_ns;
  if (run.of_step(static_cast<double>(ns)) < kLeastSharedShare) return;
  Finding finding{.id = "shared-gpu", .ns_per_step = ns};
  finding.message =
      fmt::format("{} the GPU for {} {}, while this one has work for it.",
                  is_suspected ? "Another process most likely has" : "Other processes have",
                  format_duration(static_cast<double>(ns)), run.per_step_words());
  if (sharing.other_processes > 0) {
    finding.evidence.push_back(
        fmt::format("NVML counts {} on it.", count_of(static_cast<double>(sharing.other_processes),
                                                      "other process", "other processes")));
  }
  finding.evidence.emplace_back(
      sharing.is_recorded ? "The time is from the GPU's context switches."
                          : "The time is inferred from work that starts late or runs long.");
  if (sharing.extrapolated_ns > 0) {
    finding.evidence.push_back(
        fmt::format("{} of it is an estimate, for kernels too long to run without a break.",
                    format_duration(run.per_step(sharing.extrapolated_ns))));
  }
  finding.remedy =
      "Find them with nvidia-smi, and give the job a GPU of its own (CUDA_VISIBLE_DEVICES). To "
      "share one on purpose, use MPS or MIG.";
  finding.example = sharing.taken.empty() ? span_of(*run.steps.front())
                                          : std::ranges::max(sharing.taken.begin()->second, {},
                                                             &TimeSpan::duration_ns);
  const double doubt = kErrorOfEstimate * static_cast<double>(sharing.extrapolated_ns) /
                       static_cast<double>(std::max<int64_t>(sharing.total_ns, 1));
  Fix fix = fix_over_range(
      "that the job has the GPU to itself", {1 - doubt, 1, 1 + doubt}, [&](double share) {
        return ProgramChange{.gpu_ns_saved = cutting(sharing.taken, share).host_ns_saved};
      });
  findings.push_back({std::move(finding), std::move(fix)});
}

}  // namespace stepscope
