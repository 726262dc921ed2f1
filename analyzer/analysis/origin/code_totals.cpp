#include "analysis/origin/code_totals.h"

#include <algorithm>
#include <map>

#include "analysis/steps_under_study.h"
#include "base/regex.h"

namespace stepscope {
namespace {

template <typename Row, typename Key>
std::vector<Row> rows_of(const std::map<Key, KernelTime>& times) {
  std::vector<Row> rows;
  rows.reserve(times.size());
  for (const auto& [key, time] : times) rows.push_back({time, key});
  std::ranges::stable_sort(rows, std::greater(), &Row::kernel_ns);
  return rows;
}

template <typename Row>
void add_rows(const std::vector<Row>& rows, std::vector<Row>& sums) {
  std::map<decltype(Row::key), KernelTime> times;
  for (const Row& row : sums) times[row.key] = row;
  for (const Row& row : rows) times[row.key].add({row.kernels, row.kernel_ns});
  sums = rows_of<Row>(times);
}

std::vector<KernelTime> time_by_source(const StepsUnderStudy& studied) {
  const Trace& trace = studied.trace;
  std::vector<KernelTime> times(trace.sources.size());
  const auto add = [&](const GpuWork& item, const KernelTime& time) {
    const Index source = trace.source_of(item);
    if (item.is_kernel() && source != kNoIndex) times[source].add(time);
  };
  for (const GpuWork& item : trace.work) add(item, {1, item.duration_ns()});
  const double share = 1 / static_cast<double>(studied.steps.size());
  for (const Step* step : studied.steps) {
    for (const Index index : step->work) {
      const GpuWork& item = trace.work[index];
      add(item,
          {.step_kernels = share, .step_ns = share * static_cast<double>(item.duration_ns())});
    }
  }
  return times;
}

// Each with the share of all steps that it stands for. A sample could miss a rare stall, or count
// it several times over, so outliers are sampled apart.
std::vector<std::pair<const Step*, double>> weighted_sample_of(
    const std::vector<const Step*>& all) {
  std::vector<std::pair<const Step*, double>> weighted;
  for (const bool are_outliers : {false, true}) {
    std::vector<const Step*> alike = all;
    std::erase_if(alike, [&](const Step* step) { return step->outlier != are_outliers; });
    const std::vector<const Step*> sample = sample_of(alike);
    for (const Step* step : sample) {
      weighted.emplace_back(step, static_cast<double>(alike.size()) /
                                      static_cast<double>(sample.size() * all.size()));
    }
  }
  return weighted;
}

// Where a wait is too short to be sampled, the host is taken to be in the line that launches next.
std::vector<HostLine> host_lines_of(const StepsUnderStudy& studied) {
  constexpr int64_t kShortestWaitNs = 2'000;
  constexpr size_t kLinesKept = 100;
  const Trace& trace = studied.trace;
  if (!studied.analysis.places.has_lines() || !studied.has_steps()) return {};
  std::map<Index, double> ns_by_frame;
  for (const auto& [step, weight] : weighted_sample_of(studied.steps)) {
    for (const TimeSpan& span : step->cycle_spans()) {
      for (const IdleStretch& idle :
           studied.spans.idle_stretches(step->pid, span, kShortestWaitNs)) {
        const double share = weight *
                             static_cast<double>(idle.causes.idle_host + idle.causes.idle_sync) /
                             static_cast<double>(idle.span.duration_ns());
        const auto add = [&](Index source, int64_t ns) {
          ns_by_frame[studied.analysis.places.of(source).line] += share * static_cast<double>(ns);
        };
        const int64_t left_ns = for_each_sample_in(trace, step->pid, idle.span, add);
        if (idle.next_work == kNoIndex || trace.work[idle.next_work].call == kNoIndex) continue;
        add(trace.calls[trace.work[idle.next_work].call].source, left_ns);
      }
    }
  }
  std::map<CodeLine, double> ns_by_line;
  for (const auto& [frame, ns] : ns_by_frame) {
    if (frame != kNoIndex && ns > 0) ns_by_line[code_line_of(trace, frame)] += ns;
  }
  std::vector<HostLine> lines;
  lines.reserve(ns_by_line.size());
  for (const auto& [line, ns] : ns_by_line) lines.push_back({line, ns});
  std::ranges::stable_sort(lines, std::greater(), &HostLine::step_ns);
  lines.resize(std::min(lines.size(), kLinesKept));
  return lines;
}

}  // namespace

CodeLine code_line_of(const Trace& trace, Index frame) {
  const Frame& at = trace.frames[frame];
  return {std::string(trace.strings[at.file]), at.line, std::string(trace.strings[at.function])};
}

void KernelTime::add(const KernelTime& other) {
  kernels += other.kernels;
  kernel_ns += other.kernel_ns;
  step_kernels += other.step_kernels;
  step_ns += other.step_ns;
  step_backward_ns += other.step_backward_ns;
}

ModuleTime::Key module_key_of(const Trace& trace, const Places& places, Index module) {
  static const Regex index(R"((^|[._])\d+\b)");
  const Frame& frame = trace.frames[module];
  ModuleTime::Key key{std::string(trace.strings[frame.module_class]),
                      index.replace_all(places.module_path(module), R"(\1*)")};
  if (const Index outer = places.of_frame(frame.caller).module;
      key.place.empty() && outer != kNoIndex)
    key.place = "in " + std::string(trace.strings[trace.frames[outer].module_class]);
  return key;
}

int64_t for_each_sample_in(const Trace& trace, int64_t pid, TimeSpan span,
                           const std::function<void(Index, int64_t)>& use) {
  auto sample = std::ranges::lower_bound(trace.samples, span.start_ns, {}, &HostSample::start_ns);
  // Those of other threads and processes may lie between.
  sample -= std::min<std::ptrdiff_t>(sample - trace.samples.begin(), std::ssize(trace.threads));
  int64_t left_ns = span.duration_ns();
  for (; sample != trace.samples.end() && sample->start_ns < span.end_ns; ++sample) {
    const int64_t ns =
        std::min(sample->end_ns, span.end_ns) - std::max(sample->start_ns, span.start_ns);
    if (ns <= 0 || trace.threads[sample->thread].pid != pid) continue;
    use(sample->source, ns);
    left_ns -= ns;
    span.start_ns = sample->end_ns;
  }
  return left_ns;
}

CodeTotals total_by_code(const StepsUnderStudy& studied) {
  const Trace& trace = studied.trace;
  const Places& places = studied.analysis.places;
  if (trace.sources.size() == 0) return {};
  std::map<CodeLine, KernelTime> lines;
  std::map<Index, KernelTime> by_module_frame;
  std::map<std::string, KernelTime> phases;
  const std::vector<KernelTime> times = time_by_source(studied);
  for (Index source = 0; source < times.size(); ++source) {
    const Place& place = places.of(source);
    KernelTime time = times[source];
    if (time.kernels == 0) continue;
    if (place.phase == Phase::kBackward) time.step_backward_ns = time.step_ns;
    if (place.line != kNoIndex) lines[code_line_of(trace, place.line)].add(time);
    if (place.module != kNoIndex) by_module_frame[place.module].add(time);
    phases[std::string(name_of(place.phase))].add(time);
  }
  std::map<ModuleTime::Key, KernelTime> modules;
  for (const auto& [frame, time] : by_module_frame)
    modules[module_key_of(trace, places, frame)].add(time);
  if (phases.size() == 1 && phases.contains("other")) phases.clear();
  return {rows_of<LineTime>(lines), rows_of<ModuleTime>(modules), rows_of<PhaseTime>(phases),
          host_lines_of(studied)};
}

void CodeTotals::clear_whole_trace() {
  const auto clear = [](auto& rows) {
    for (KernelTime& row : rows) row.kernels = row.kernel_ns = 0;
  };
  clear(lines);
  clear(modules);
  clear(phases);
}

void add_whole_trace(const CodeTotals& rank, CodeTotals& sums) {
  add_rows(rank.lines, sums.lines);
  add_rows(rank.modules, sums.modules);
  add_rows(rank.phases, sums.phases);
}

std::vector<ModuleTime> by_class(const std::vector<ModuleTime>& modules) {
  std::map<ModuleTime::Key, KernelTime> classes;
  for (const ModuleTime& module : modules) classes[{module.key.class_name}].add(module);
  return rows_of<ModuleTime>(classes);
}

}  // namespace stepscope
