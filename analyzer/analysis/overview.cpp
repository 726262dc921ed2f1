#include "analysis/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/origin/range_name.h"
#include "base/quantile.h"
#include "base/units.h"

namespace stepscope {
namespace {

constexpr double kIdleShareWorthSaying = 0.15;

using FigureList = std::vector<const StepMeasures*>;

// Medians of the steps' medians, and the extremes of all.
std::optional<QueueFigures> typical_queue(const FigureList& figures) {
  std::vector<int64_t> depths;
  std::vector<int64_t> medians_ns;
  std::vector<int64_t> p95s_ns;
  std::optional<QueueFigures> result;
  for (const StepMeasures* step : figures) {
    if (!step->queue) continue;
    const QueueFigures& queue = *step->queue;
    if (!result) result = queue;
    result->max_depth = std::max(result->max_depth, queue.max_depth);
    result->latency.min = std::min(result->latency.min, queue.latency.min);
    result->latency.max = std::max(result->latency.max, queue.latency.max);
    depths.push_back(queue.median_depth);
    medians_ns.push_back(queue.latency.median);
    p95s_ns.push_back(queue.latency.p95);
  }
  if (!result) return {};
  result->median_depth = std::llround(median(depths));
  result->latency.median = std::llround(median(medians_ns));
  result->latency.p95 = std::llround(median(p95s_ns));
  return result;
}

double observed_ns(const GpuBudget& gpu) {
  return static_cast<double>(gpu.total_ns() - gpu.unobserved);
}

std::string verdict_text(Bound bound, const StepMeasures& step, std::string_view subject) {
  const GpuBudget& gpu = step.gpu;
  if (bound == Bound::kUnknown) return "No verdict: there is no timed GPU work to judge by.";
  const auto share = [&](int64_t ns) {
    return format_percent(static_cast<double>(ns) / observed_ns(gpu));
  };
  if (bound == Bound::kUnclear) {
    return fmt::format(
        "Unclear: for {} of the {} {}, launched work waits while the trace shows nothing running. "
        "Kernels may be missing, as inside graphs, or another process may have the GPU.",
        share(gpu.idle_queued), format_duration(observed_ns(gpu)), subject);
  }
  if (bound == Bound::kCapture) {
    return fmt::format(
        "No verdict: the {} step captures a CUDA graph, and launches run nothing meanwhile. Trace "
        "the steps that replay it.",
        format_duration(observed_ns(gpu)));
  }
  std::string judgement;
  if (bound == Bound::kHost) {
    judgement = fmt::format("Host-bound: the GPU idles for {}", share(gpu.idle_ns()));
  } else if (bound == Bound::kLatency) {
    judgement = fmt::format("Latency-bound: the gaps between short kernels take {}",
                            share(gpu.idle_queued));
  } else if (bound == Bound::kCommunication && 2 * step.bubble_ns > gpu.communication) {
    judgement =
        fmt::format("Pipeline-bound: waiting for other stages takes {}", share(step.bubble_ns));
  } else if (bound == Bound::kCommunication) {
    judgement =
        fmt::format("Communication-bound: collectives alone take {}", share(gpu.communication));
  } else if (bound == Bound::kCopies) {
    judgement = fmt::format("Copy-bound: copies alone take {}", share(gpu.copies));
  } else {
    const bool mostly =
        static_cast<double>(gpu.idle_ns()) >= kIdleShareWorthSaying * observed_ns(gpu);
    judgement = fmt::format("{}GPU-bound: the GPU is busy for {}", mostly ? "Mostly " : "",
                            share(gpu.busy_ns()));
  }
  return fmt::format("{} of the {} {}; at best, with no idling, {}.", judgement,
                     format_duration(observed_ns(gpu)), subject,
                     format_duration(static_cast<double>(gpu.busy_ns())));
}

std::vector<NamedTime> own_code_by_range(const StepsUnderStudy& studied, int64_t own_code_ns) {
  if (studied.trace.ranges.empty()) return {};
  std::map<StringId, int64_t> by_name;
  for (const Step* step : sample_of(studied.steps)) {
    studied.spans.add_own_code(step->pid, {step->host_start_ns, step->host_end_ns}, by_name);
  }
  std::map<std::string_view, double> by_label;
  double total_ns = 0;
  for (const auto& [name, ns] : by_name) {
    std::string_view label = parse_range_name(studied.trace.strings[name]).label;
    if (label.starts_with("ProfilerStep#")) label = "ProfilerStep";
    by_label[label] += static_cast<double>(ns);
    total_ns += static_cast<double>(ns);
  }
  std::vector<NamedTime> shares;
  shares.reserve(by_label.size());
  for (const auto& [label, ns] : by_label) {
    shares.push_back(
        {std::string(label), std::llround(ns / total_ns * static_cast<double>(own_code_ns))});
  }
  std::ranges::stable_sort(shares, std::greater(), &NamedTime::ns);
  return shares;
}

}  // namespace

std::string_view name_of(Bound bound) {
  constexpr std::array<std::string_view, 9> kNames{"unknown",       "gpu",     "host",
                                                   "communication", "copies",  "unclear",
                                                   "latency",       "capture", "shared"};
  return kNames[static_cast<size_t>(bound)];
}

Bound bound_of(const GpuBudget& gpu, const EventCounts& counts) {
  constexpr double kLimitingShare = 1.0 / 3;
  const bool lost_every_kernel = counts.kernels + counts.whole_graphs == 0 && counts.launches > 0;
  if (gpu.busy_ns() == 0 || lost_every_kernel) return Bound::kUnknown;
  // A GPU takes some microseconds to start queued work. Far longer waits have a hidden cause.
  constexpr int64_t kLongestUsualGapNs = 20'000;
  const int64_t unexplained_ns = std::max(
      gpu.long_queued, gpu.idle_queued - kLongestUsualGapNs * (counts.kernels + counts.launches));
  const int64_t worst_ns =
      std::max({gpu.starved_ns(), gpu.communication, gpu.copies, unexplained_ns});
  if (static_cast<double>(worst_ns) < kLimitingShare * observed_ns(gpu)) {
    if (gpu.busy_ns() >= gpu.idle_ns()) return Bound::kGpu;
    if (gpu.starved_ns() > gpu.idle_queued) return Bound::kHost;
    return 2 * unexplained_ns > gpu.idle_queued ? Bound::kUnclear : Bound::kLatency;
  }
  if (worst_ns == gpu.starved_ns()) return Bound::kHost;
  if (worst_ns == unexplained_ns) return Bound::kUnclear;
  return worst_ns == gpu.communication ? Bound::kCommunication : Bound::kCopies;
}

std::string multiple_text(double ratio) {
  return ratio < 1.05 ? format_percent(ratio) : format_count(ratio) + " times";
}

MeanStep mean_step_of(const FigureList& steps, const std::vector<size_t>& places) {
  StepMeasures sums;
  std::vector<int64_t> walls_ns;
  std::vector<StepCost> costs;
  std::vector<const GpuState*> states;
  for (size_t at = 0; at < steps.size(); ++at) {
    const StepMeasures& step = *steps[at];
    add_fields(step.counts, sums.counts);
    add_fields(step.gpu, sums.gpu);
    add_fields(step.wall_gpu, sums.wall_gpu);
    add_fields(step.host, sums.host);
    sums.host_ns += step.host_ns;
    sums.bubble_ns += step.bubble_ns;
    if (step.gpu_state) states.push_back(&*step.gpu_state);
    if (places.empty()) continue;
    walls_ns.push_back(step.wall_ns());
    costs.push_back({places[at], step.cycle_ns(), step.apart_ns, step.paused_ns, step.label});
  }
  const int64_t count = std::ssize(steps);
  MeanStep mean{{.counts = mean_fields(sums.counts, count),
                 .gpu = mean_parts(sums.gpu, count),
                 .wall_gpu = mean_parts(sums.wall_gpu, count),
                 .host = mean_parts(sums.host, count),
                 .host_ns = mean_fields(sums.host_ns, count),
                 .bubble_ns = mean_fields(sums.bubble_ns, count),
                 .queue = typical_queue(steps),
                 .gpu_state = mean_gpu_state(states)},
                step_times_of(costs),
                distribution_of(walls_ns)};
  mean.bound = bound_of(mean.gpu, mean.counts);
  const auto only_sets_up = [](const StepMeasures* step) {
    return step->label.kind == StepKind::kCapture;
  };
  if (mean.bound == Bound::kHost && std::ranges::all_of(steps, only_sets_up))
    mean.bound = Bound::kCapture;
  mean.verdict = verdict_text(mean.bound, mean, places.empty() ? "run" : "step");
  return mean;
}

void note_sharing(int64_t shared_ns, MeanStep& overview) {
  constexpr double kLimitingShareOfOthers = 0.2;
  overview.shared_ns = shared_ns;
  const double share = static_cast<double>(shared_ns) / std::max(observed_ns(overview.gpu), 1.0);
  if (share < kLimitingShareOfOthers || shared_ns < overview.gpu.starved_ns()) return;
  overview.bound = Bound::kShared;
  overview.verdict = fmt::format("Shared GPU: other processes have it for {} of the {} {}.",
                                 format_percent(share), format_duration(observed_ns(overview.gpu)),
                                 overview.times.steps > 0 ? "step" : "run");
}

void add_host_details(const StepsUnderStudy& studied, MeanStep& overview) {
  overview.own_code = own_code_by_range(studied, overview.host.own_code);
}

}  // namespace stepscope
