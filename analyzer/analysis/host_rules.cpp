#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/overview.h"
#include "analysis/range_name.h"
#include "analysis/rule.h"

#include "base/units.h"

// Findings about a host that keeps the GPU waiting, or that the driver holds up.
namespace stepscope {
namespace {

constexpr std::string_view kGraphsRemedy =
    "Replay the step as a CUDA graph (in PyTorch, torch.compile(mode=\"reduce-overhead\"))";

// Outliers too, as they are where an occasional delay shows.
std::vector<const Step*> representative_steps(const Case& run) {
  std::vector<const Step*> steps;
  for (const size_t step : run.analysis.steps.representative())
    steps.push_back(&run.analysis.steps.items[step]);
  return steps;
}

template <typename Wait>
std::span<const Wait> waits_during(const std::vector<Wait>& waits, const Step& step) {
  return {std::ranges::lower_bound(waits, step.host_start_ns, {}, &Wait::start_ns),
          std::ranges::lower_bound(waits, step.host_end_ns, {}, &Wait::start_ns)};
}

struct SpinSums {
  double ns = 0;
  std::optional<double> cpu_ns = 0;
  double starved_after_ns = 0;
  const SpinWait* longest = nullptr;
};

SpinSums sum_spins(const Case& run, const std::vector<const Step*>& steps) {
  SpinSums sums;
  for (const Step* step : steps) {
    int64_t spin_ns = 0;
    int64_t first_end_ns = step->end_ns;
    for (const SpinWait& spin : waits_during(run.analysis.waits.spins, *step)) {
      if (run.trace.threads[spin.thread].pid != step->pid) continue;
      spin_ns += spin.duration_ns();
      first_end_ns = std::min(first_end_ns, spin.end_ns);
      sums.cpu_ns = sums.cpu_ns && spin.cpu_ns
                        ? std::optional(*sums.cpu_ns + static_cast<double>(*spin.cpu_ns))
                        : std::nullopt;
      if (!sums.longest || spin.duration_ns() > sums.longest->duration_ns()) sums.longest = &spin;
    }
    // A sync would have used up the host's lead however long the queue was.
    const GpuBudget after =
        run.spans.gpu_budget(step->pid, {std::max(first_end_ns, step->start_ns), step->end_ns});
    sums.ns += static_cast<double>(spin_ns);
    sums.starved_after_ns += static_cast<double>(std::min(spin_ns, after.idle_host));
  }
  return sums;
}

void find_full_queue(const Case& run, Findings& findings) {
  const Counters& counters = run.overview().counters;
  const auto spin_ns = static_cast<double>(counters.spin_wait_ns);
  if (run.of_wall(spin_ns) < 0.02) return;
  const SpinSums sums = sum_spins(run, run.steps);
  if (!sums.longest) return;
  const double steps = run.overview().step_count();
  const double starved_ns = sums.starved_after_ns / steps;
  const SpinWait& longest = *sums.longest;
  Finding finding{.id = "launch-queue-full", .ns_per_step = std::llround(starved_ns)};
  finding.cpu_ns_per_step = std::llround(sums.cpu_ns.value_or(sums.ns) / steps);
  finding.message = fmt::format(
      "Launches block on a full queue for {} {}{}, burning a CPU core. {}",
      format_duration(spin_ns), run.per_step_words(), longest.inferred ? " (inferred)" : "",
      run.of_wall(starved_ns) < 0.01
          ? "That costs next to no step time, as the GPU stays fed."
          : fmt::format("The GPU then starves for {}.", format_duration(starved_ns)));
  const std::optional<int64_t> depth = run.analysis.waits.full_queue_depth;
  finding.evidence.push_back(fmt::format(
      "The longest wait takes {}{}.", format_duration(static_cast<double>(longest.duration_ns())),
      depth
          ? "; the queue is full at " + count_of(static_cast<double>(*depth), "launch", "launches")
          : ""));
  if (counters.launches > 0) {
    const auto launches = static_cast<double>(counters.launches);
    finding.evidence.push_back(fmt::format(
        "A launch really costs {}; a mean that includes the spin says {}.",
        format_duration(static_cast<double>(counters.launch_ns) / launches),
        format_duration((static_cast<double>(counters.launch_ns) + spin_ns) / launches)));
  }
  if (sums.cpu_ns)
    finding.evidence.push_back(fmt::format("The thread was on a CPU for {} of the wait.",
                                           format_percent(*sums.cpu_ns / sums.ns)));
  const bool in_graph =
      longest.call != kNoIndex && run.trace.calls[longest.call].kind == CallKind::kGraphLaunch;
  finding.remedy =
      in_graph ? "These are CUDA graphs already. To free the core, stay a few steps ahead by "
                 "waiting on an event made with "
                 "cudaEventBlockingSync, or lengthen the queue with CUDA_SCALE_LAUNCH_QUEUES=4x."
               : "Launch the work as CUDA graphs, or lengthen the queue with "
                 "CUDA_SCALE_LAUNCH_QUEUES=4x.";
  finding.exhibit = {.span = span_of(longest), .call = longest.call};
  findings.push_back(std::move(finding));
}

// Idle stretches long enough to have a cause of their own, rather than being the pace of launching.
int64_t shortest_host_gap_ns(const Case& run) {
  constexpr int64_t kShortestNs = 200'000;
  if (!run.has_steps()) return 5 * kShortestNs;
  const Overview& overview = run.overview();
  const int64_t mean_gap_ns =
      overview.gpu.starved_ns() / std::max<int64_t>(overview.counters.launches, 1);
  return std::max(
      {kShortestNs, overview.wall_ns / 20, std::min(overview.wall_ns / 10, 20 * mean_gap_ns)});
}

double idle_host_in_gaps_ns(const Case& run) {
  const std::vector<const Step*> sample = sample_of(run.steps);
  double sum_ns = 0;
  for (const Step* step : sample) {
    for (const IdleStretch& gap :
         run.spans.idle_stretches(step->pid, span_of(*step), shortest_host_gap_ns(run))) {
      sum_ns += static_cast<double>(gap.causes.idle_host);
    }
  }
  return sum_ns / static_cast<double>(sample.size());
}

std::string own_code_evidence(const Case& run) {
  const Overview& overview = run.overview();
  const auto per_launch = [&](int64_t ns) {
    return format_duration(static_cast<double>(ns) /
                           static_cast<double>(overview.counters.launches));
  };
  return fmt::format(
      "For each launch the host spends {} in the call and {} in its own code, and the GPU gets {} "
      "of work.",
      per_launch(overview.counters.launch_ns), per_launch(overview.host.own_code),
      per_launch(overview.gpu.busy_ns()));
}

void find_launch_bound(const Case& run, Findings& findings) {
  const Overview& overview = run.overview();
  const Counters& counters = overview.counters;
  if (counters.launches < 2) return;
  const double late_ns =
      std::max(static_cast<double>(overview.gpu.idle_host) - idle_host_in_gaps_ns(run), 0.0);
  const auto busy_ns = static_cast<double>(overview.gpu.busy_ns());
  const double enqueue_share = static_cast<double>(counters.launch_ns) / busy_ns;
  const bool starves =
      run.of_wall(late_ns) >= 0.1 || (late_ns >= busy_ns && run.of_wall(late_ns) >= 0.02);
  if (!starves && (counters.launches < 1000 || enqueue_share < 0.4)) return;

  const std::string enqueuing = fmt::format(
      "Enqueuing {} takes {}, {} as long as executing them.",
      count_of(static_cast<double>(counters.launches), "launch", "launches"),
      format_duration(static_cast<double>(counters.launch_ns)), multiple_text(enqueue_share));
  Finding finding{.id = "launch-bound", .ns_per_step = std::llround(late_ns)};
  if (starves) {
    finding.message = fmt::format(
        "The host is the limit{}: the GPU waits {} of the {} {} for its next launch, and works for "
        "{}. {}",
        overview.bound == Bound::kHost ? "" : " part of the time", format_duration(late_ns),
        format_duration(static_cast<double>(overview.wall_ns)), run.step_word(),
        format_duration(busy_ns), enqueuing);
  } else {
    finding.message = enqueuing + " The host will be the limit once the kernels get faster.";
  }
  finding.evidence.push_back(own_code_evidence(run));
  if (overview.queue) {
    finding.evidence.push_back(
        overview.queue->median_depth == 0
            ? "Most launches find the queue empty."
            : fmt::format("The queue's median depth is {}.", overview.queue->median_depth));
  }
  if (overview.tracing_cost_ns && static_cast<double>(*overview.tracing_cost_ns) >= late_ns / 4 &&
      starves) {
    finding.evidence.push_back(
        fmt::format("Tracing adds an estimated {}, so time the program untraced too.",
                    format_duration(static_cast<double>(*overview.tracing_cost_ns))));
  }
  finding.remedy = 2 * counters.graph_launches >= counters.launches
                       ? "Capture more of the step in one CUDA graph, and move host work out of "
                         "the loop or ahead of it."
                       : fmt::format(
                             "{}, fuse kernels so that there are fewer to launch, or give each "
                             "more work with a larger batch.",
                             kGraphsRemedy);
  finding.exhibit.span = span_of(*run.steps[run.steps.size() / 2]);
  findings.push_back(std::move(finding));
}

struct HostGaps {
  Tally places;
  std::vector<IdleStretch> stretches;
};

void add_host_gaps(const Case& run, int64_t pid, TimeSpan span, std::string_view nowhere,
                   HostGaps& gaps) {
  const int64_t shortest_ns = shortest_host_gap_ns(run);
  for (const IdleStretch& gap : run.spans.idle_stretches(pid, span, shortest_ns)) {
    // What follows a sync is the sync's doing, unless it is long in its own right.
    const bool is_long = run.of_wall(static_cast<double>(gap.causes.idle_sync)) >= 0.15;
    const int64_t ns = gap.causes.idle_host + (is_long ? gap.causes.idle_sync : 0);
    if (ns < shortest_ns) continue;
    const Index range = run.spans.range_filling(pid, gap.span);
    const bool named = range != kNoIndex && !run.is_step_marker(run.trace.ranges[range]);
    gaps.places.add(
        named ? parse_range_name(run.trace.strings[run.trace.ranges[range].name]).label : nowhere,
        ns, static_cast<Index>(gaps.stretches.size()));
    gaps.stretches.push_back(gap);
  }
}

void find_host_gap(const Case& run, Findings& findings) {
  const std::vector<const Step*> steps = sample_of(representative_steps(run));
  if (steps.empty() || !run.analysis.coverage.calls) return;
  HostGaps gaps;
  size_t steps_with_gaps = 0;
  for (const Step* step : steps) {
    const int64_t before = gaps.places.count();
    add_host_gaps(run, step->pid, span_of(*step), "no named range", gaps);
    const Step* next = step == &run.analysis.steps.items.back() ? nullptr : step + 1;
    if (next && next->pid == step->pid)
      add_host_gaps(run, step->pid, {step->end_ns, next->start_ns}, "between the steps", gaps);
    if (gaps.places.count() > before) ++steps_with_gaps;
  }
  const auto step_count = static_cast<double>(steps.size());
  const double gap_ns = static_cast<double>(gaps.places.total_ns()) / step_count;
  // One pause among many steps is an outlier, and no property of the step.
  if (run.of_wall(gap_ns) < 0.05 || (steps_with_gaps < 2 && steps.size() > 2)) return;

  const IdleStretch& longest = gaps.stretches[gaps.places.longest()];
  Finding finding{.id = "host-gap", .ns_per_step = std::llround(gap_ns)};
  finding.message = fmt::format(
      "The GPU idles for {} per step in long gaps, of up to {}, while the host runs its own code "
      "and launches nothing.",
      format_duration(gap_ns), format_duration(static_cast<double>(longest.span.duration_ns())));
  finding.evidence.push_back(fmt::format("Where: {}.", gaps.places.leaders(step_count)));
  if (steps.size() > 1) {
    finding.evidence.back() +=
        fmt::format(" Seen in {} of {} steps.", steps_with_gaps, steps.size());
  }
  if (longest.next_work != kNoIndex && run.trace.work[longest.next_work].is_kernel()) {
    finding.evidence.push_back(
        fmt::format("The longest ends with the launch of {}.",
                    run.analysis.catalog.kind_of(run.trace.work[longest.next_work]).short_name));
  }
  finding.remedy =
      "Move that work off the launching thread or ahead of time: load data in workers that "
      "prefetch, log and save asynchronously, and keep "
      "shapes fixed so that nothing is planned or compiled anew. NVTX ranges around the suspects "
      "will name it.";
  finding.exhibit = {.span = longest.span, .work = longest.next_work};
  findings.push_back(std::move(finding));
}

std::string_view loaded_by(const Case& run, const Step& step, const Hold& load) {
  if (load.call == kNoIndex) return "the driver";
  const auto launched = std::ranges::find(step.work, load.call,
                                          [&](Index work) { return run.trace.work[work].call; });
  if (launched == step.work.end() || !run.trace.work[*launched].is_kernel())
    return run.place_of_call(load.call);
  return run.analysis.catalog.kind_of(run.trace.work[*launched]).short_name;
}

void find_late_module_loads(const Case& run, Findings& findings) {
  constexpr size_t kLoadsNamed = 1000;
  const std::vector<Hold>& all = run.analysis.waits.module_loads;
  const std::vector<const Step*> steps = representative_steps(run);
  Tally loads;
  bool inferred = true;
  for (const Step* step : steps) {
    // Loading is expected in the first step, and there every kernel is new to the trace.
    if (step == run.analysis.steps.items.data() || step[-1].pid != step->pid) continue;
    for (const Hold& load : waits_during(all, *step)) {
      if (run.trace.threads[load.thread].pid != step->pid) continue;
      inferred = inferred && load.inferred;
      loads.add(std::cmp_less(loads.count(), kLoadsNamed) ? loaded_by(run, *step, load) : "others",
                load.duration_ns(), static_cast<Index>(&load - all.data()));
    }
  }
  if (loads.count() == 0) return;
  const double load_ns = static_cast<double>(loads.total_ns()) / static_cast<double>(steps.size());
  const Hold& longest = all[loads.longest()];
  if (run.of_wall(load_ns) < 0.01 && run.of_wall(static_cast<double>(longest.duration_ns())) < 0.05)
    return;

  Finding finding{.id = "late-module-load", .ns_per_step = std::llround(load_ns)};
  finding.message = fmt::format(
      "Code is still being loaded after warm-up: {}{} in {}, holding the host for {} in all.",
      count_of(static_cast<double>(loads.count()), "module load"), inferred ? " (inferred)" : "",
      count_of(static_cast<double>(steps.size()), "step"),
      format_duration(static_cast<double>(loads.total_ns())));
  finding.evidence.push_back(fmt::format("Loaded for {}.", loads.leaders(1)));
  finding.remedy =
      "Run every shape and code path once during warm-up, pad inputs to a few fixed sizes, or set "
      "CUDA_MODULE_LOADING=EAGER.";
  finding.exhibit = {.span = span_of(longest), .call = longest.call};
  findings.push_back(std::move(finding));
}

}  // namespace

void find_host_delays(const Case& run, Findings& findings) {
  find_full_queue(run, findings);
  find_launch_bound(run, findings);
  find_host_gap(run, findings);
  find_late_module_loads(run, findings);
}

}  // namespace stepscope
