#include "present/perfetto/export_trace.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <unordered_map>

#include "analysis/device/counter_series.h"
#include "analysis/time/waits.h"
#include "base/json.h"
#include "model/call_kind.h"
#include "model/collective_names.h"
#include "model/places.h"
#include "present/perfetto/export_header.h"
#include "present/perfetto/tracks.h"

namespace stepscope {
namespace {

// Viewers read times as doubles, which lose nanoseconds after about 100 days.
int64_t export_time_offset_ns(const Trace& trace) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  constexpr int64_t kSurelyExactNs = 1'000'000 * kSecondNs;
  std::optional<int64_t> first_ns;
  const auto include = [&](const auto& events) {
    if (!events.empty()) first_ns = std::min(first_ns.value_or(INT64_MAX), events.front().start_ns);
  };
  include(trace.calls);
  include(trace.work);
  include(trace.ranges);
  include(trace.overheads);
  return first_ns > kSurelyExactNs ? (*first_ns / kSecondNs - 1) * kSecondNs : 0;
}

std::string_view export_category_of(RangeKind kind, std::string_view name) {
  switch (kind) {
    case RangeKind::kProcessWide:
      return "process_range";
    case RangeKind::kOperator:
      return "cpu_op";
    case RangeKind::kFunction:
      return "python_function";
    case RangeKind::kStep:
      return name.starts_with("ProfilerStep#") ? "user_annotation" : "step_marker";
    default:
      return "user_annotation";
  }
}

// As the PyTorch profiler spells it: "Memcpy HtoD (Pageable -> Device)".
std::string export_name_of_copy(const Transfer& copy) {
  constexpr std::array kDirections{"", " HtoD", " DtoH", " DtoD", " PtoP", " HtoH"};
  constexpr std::array kMemories{"", "Pageable", "Pinned", "Managed"};
  std::string name = fmt::format("Memcpy{}", kDirections.at(static_cast<size_t>(copy.direction)));
  if (copy.host_memory == HostMemory::kUnknown) return name;
  const char* const memory = kMemories.at(static_cast<size_t>(copy.host_memory));
  if (copy.direction == CopyDirection::kHostToDevice)
    return fmt::format("{} ({} -> Device)", name, memory);
  if (copy.direction == CopyDirection::kDeviceToHost)
    return fmt::format("{} (Device -> {})", name, memory);
  return fmt::format("{} ({})", name, memory);
}

// Walks one sorted list of events.
template <typename Event>
struct EventCursor {
  const std::vector<Event>& events;
  Index next = 0;

  // Orders by start, and then the longer first.
  std::pair<int64_t, int64_t> order() const {
    if (next == events.size()) return {INT64_MAX, INT64_MAX};
    return {events[next].start_ns, events[next].start_ns - events[next].end_ns};
  }
};

class TraceExporter {
 public:
  TraceExporter(const Trace& trace, const Selection& selection, EventFile& file,
                const Progress& progress)
      : trace_(&trace),
        selection_(&selection),
        file_(&file),
        progress_(&progress),
        tracks_(trace, file),
        quoted_(trace.strings.size()),
        call_tracks_(trace.calls.size()) {}

  void write_steps(const Steps& steps) {
    for (size_t index = 0; index < steps.items.size(); ++index) {
      if (!selection_->has_step(index)) continue;
      const Step& step = steps.items[index];
      const Track track = tracks_.of_process(step.pid, "Steps", step.start_ns, step.end_ns);
      file_->begin_span("found_step",
                        json_string(fmt::format("Step {}", steps.number_in_process(index))), track,
                        step.start_ns, step.end_ns);
      file_->arg("phase", json_string(name_of(step.phase)));
      file_->arg("source", json_string(name_of(steps.source)));
    }
  }

  void write_gaps() {
    for (const Gap& gap : trace_->gaps) {
      if (!selection_->host_part(gap.pid, gap.start_ns, gap.start_ns)) continue;
      const Track track = tracks_.of_process(gap.pid, "Not traced", gap.start_ns, gap.end_ns);
      file_->begin_span("not_traced", quoted(gap.reason), track, gap.start_ns, gap.end_ns);
      if (track.pid != gap.pid) file_->arg("host pid", gap.pid);
    }
  }

  void write_counters() {
    for (CounterSeries& series : counter_series_of(*trace_)) {
      std::erase_if(series.points, [&](const CounterSeries::Point& point) {
        return !selection_->host_part(series.pid, point.time_ns, point.time_ns);
      });
      if (!series.points.empty()) file_->counter(series, tracks_.host_pid(series.pid));
    }
  }

  void write_collectives() {
    for (const Collective& call : trace_->collectives) {
      const int64_t pid = trace_->threads[call.thread].pid;
      if (!selection_->host_part(pid, call.start_ns, call.start_ns)) continue;
      const Track track = tracks_.of_process(pid, "Collectives", call.start_ns, call.end_ns);
      file_->begin_span("collective", json_string(name_of(call.operation)), track, call.start_ns,
                        call.end_ns);
      thread_args(call.thread, track);
      figure_arg("bytes", call.bytes);
      text_arg("type", call.element_type);
      text_arg("group", call.group);
      figure_arg("group size", call.group_size);
      figure_arg("peer", call.peer);
    }
  }

  // All that shares the threads' tracks, merged by time.
  void write_host_events() {
    std::vector<SpinWait> inferred_spins = find_waits(*trace_).spins;
    std::erase_if(inferred_spins, [](const SpinWait& spin) { return !spin.inferred; });
    EventCursor<Range> ranges{trace_->ranges};
    EventCursor<Call> calls{trace_->calls};
    EventCursor<Stall> stalls{trace_->stalls};
    EventCursor<Overhead> overheads{trace_->overheads};
    EventCursor<SpinWait> spins{inferred_spins};
    EventCursor<HostSample> samples{trace_->samples};
    const auto write_if_first = [&](auto& cursor, const auto& first) {
      if (cursor.next == cursor.events.size() || cursor.order() != first) return false;
      write(cursor.events[cursor.next++]);
      return true;
    };
    for (bool wrote = true; wrote; count_event()) {
      const auto first = std::min({ranges.order(), calls.order(), stalls.order(), overheads.order(),
                                   spins.order(), samples.order()});
      wrote = write_if_first(ranges, first) || write_if_first(calls, first) ||
              write_if_first(stalls, first) || write_if_first(overheads, first) ||
              write_if_first(spins, first) || write_if_first(samples, first);
    }
  }

  // Returns the number of kernels.
  int64_t write_work() {
    int64_t kernels = 0;
    for (Index index = 0; index < trace_->work.size(); ++index, count_event()) {
      if (!selection_->has_work(index)) continue;
      const GpuWork& item = trace_->work[index];
      const Track track = tracks_.of_stream(item.stream, item.start_ns, item.end_ns);
      write(item, track);
      kernels += item.is_kernel() ? 1 : 0;
      if (item.call == kNoIndex) continue;
      const auto [pid, tid] = call_tracks_[item.call];
      file_->arrow(index + 1, {pid, tid}, trace_->calls[item.call].start_ns, track, item.start_ns);
    }
    return kernels;
  }

 private:
  void count_event() {
    constexpr size_t kEventsBetweenReports = 1 << 14;
    if (++events_done_ % kEventsBetweenReports != 0) return;
    const size_t events = trace_->calls.size() + trace_->ranges.size() + trace_->work.size();
    report_progress(*progress_, "Exporting", static_cast<double>(events_done_) / (events + 1));
  }

  std::string_view quoted(StringId id) {
    if (quoted_[id].empty()) quoted_[id] = json_string(trace_->strings[id]);
    return quoted_[id];
  }

  // Shapes come from other people's files, and one bad array would spoil the export for Perfetto.
  void array_arg(std::string_view key, StringId id) {
    if (id == kEmptyString) return;
    const auto [known, added] = valid_arrays_.try_emplace(id);
    if (added) known->second = Json::accept(trace_->strings[id]);
    file_->arg(key, known->second ? trace_->strings[id] : quoted(id));
  }

  void text_arg(std::string_view key, StringId id) {
    if (id != kEmptyString) file_->arg(key, quoted(id));
  }

  void figure_arg(std::string_view key, int64_t figure) {
    if (figure != kUnknown) file_->arg(key, figure);
  }

  void source_args(Index source) {
    if (source == kNoIndex) return;
    file_->arg("origin", source);
    std::string& stack = stacks_[source];
    if (stack.empty())
      stack = json_string(fmt::to_string(fmt::join(places_.stack_of(source), "\n")));
    if (stack != R"("")") file_->arg("stack", stack);
  }

  void thread_args(Index thread, Track track) {
    const auto [pid, tid] = trace_->threads[thread];
    if (track.pid != pid) file_->arg("host pid", pid);
    if (track.tid != tid) file_->arg("host tid", tid);
  }

  Track begin_on_thread(std::string_view category, std::string_view name_json, Index thread,
                        int64_t start_ns, int64_t end_ns) {
    const Track track = tracks_.of_thread(thread, start_ns, end_ns);
    file_->begin_span(category, name_json, track, start_ns, end_ns);
    thread_args(thread, track);
    return track;
  }

  template <typename Event>
  bool is_selected(const Event& event) const {
    if (event.call != kNoIndex) return selection_->has_call(event.call);
    return selection_->host_part(trace_->threads[event.thread].pid, event.start_ns, event.start_ns)
        .has_value();
  }

  void write(const Range& range) {
    const auto part = selection_->host_part(trace_->pid_of(range), range.start_ns, range.end_ns);
    if (!part) return;
    if (range.kind == RangeKind::kMark) {
      const Track track = tracks_.of_thread(range.thread, range.start_ns, range.start_ns);
      file_->begin_instant("mark", quoted(range.name), track, range.start_ns);
      thread_args(range.thread, track);
    } else {
      begin_on_thread(export_category_of(range.kind, trace_->strings[range.name]),
                      quoted(range.name), range.thread, part->first, part->second);
    }
    if (range.detail == kNoIndex) return;
    const RangeDetail& detail = trace_->range_details[range.detail];
    array_arg("Input Dims", detail.shapes);
    array_arg("Input type", detail.types);
    text_arg("domain", detail.domain);
    text_arg("payload", detail.payload);
  }

  void write(const Call& call) {
    const auto index = static_cast<Index>(&call - trace_->calls.data());
    if (!selection_->has_call(index)) return;
    const std::string_view name = trace_->strings[call.name];
    const bool of_driver = name.starts_with("cu") && !name.starts_with("cuda");
    const Track track = begin_on_thread(of_driver ? "cuda_driver" : "cuda_runtime",
                                        quoted(call.name), call.thread, call.start_ns, call.end_ns);
    call_tracks_[index] = {track.pid, track.tid};
    figure_arg("correlation", call.correlation_id);
    if (call.kind != kind_by_name(call.name)) file_->arg("failed", "true");
    source_args(call.source);
  }

  void write(const HostSample& sample) {
    const auto part =
        selection_->host_part(trace_->threads[sample.thread].pid, sample.start_ns, sample.end_ns);
    if (!part) return;
    const Index line = places_.of(sample.source).line;
    begin_on_thread("host_sample",
                    json_string(line == kNoIndex ? "Python" : places_.short_line(line)),
                    sample.thread, part->first, part->second);
    source_args(sample.source);
  }

  CallKind kind_by_name(StringId name) {
    const auto [known, added] = kinds_by_name_.try_emplace(name);
    if (added) known->second = call_kind_of(trace_->strings[name]);
    return known->second;
  }

  void write(const Stall& stall) {
    if (!is_selected(stall)) return;
    begin_on_thread("stall", R"("stall")", stall.thread, stall.start_ns, stall.end_ns);
    figure_arg("cpu ns", stall.cpu_ns);
    figure_arg("voluntary switches", stall.voluntary_switches);
    figure_arg("involuntary switches", stall.involuntary_switches);
    text_arg("stack", stall.stack);
  }

  void write(const Overhead& overhead) {
    constexpr std::array kKinds{R"("other")", R"("spin-wait")", R"("module-load")",
                                R"("profiler")"};
    if (!is_selected(overhead)) return;
    const std::string_view kind = kKinds.at(static_cast<size_t>(overhead.kind));
    const bool spins = overhead.kind == OverheadKind::kSpinWait;
    begin_on_thread("overhead", spins ? kind : quoted(overhead.name), overhead.thread,
                    overhead.start_ns, overhead.end_ns);
    file_->arg("kind", kind);
    if (spins) file_->arg("record", quoted(overhead.name));
    figure_arg("correlation", overhead.correlation_id);
  }

  void write(const SpinWait& spin) {
    if (!is_selected(spin)) return;
    begin_on_thread("found_spin_wait", R"x("spin-wait (inferred)")x", spin.thread, spin.start_ns,
                    spin.end_ns);
  }

  void write(const GpuWork& item, Track track) {
    const auto begin = [&](std::string_view category, std::string_view name_json) {
      file_->begin_span(category, name_json, track, item.start_ns, item.end_ns);
    };
    if (item.is_kernel()) {
      begin("kernel", quoted(trace_->config_of(item).name));
      config_args(trace_->config_of(item));
    } else if (item.kind == WorkKind::kGraph) {
      begin("gpu_graph", R"("Graph")");
    } else {
      const Transfer& transfer = trace_->transfers[item.detail];
      const bool copies = item.kind == WorkKind::kCopy;
      begin(copies ? "gpu_memcpy" : "gpu_memset",
            json_string(copies ? export_name_of_copy(transfer) : "Memset (Device)"));
      figure_arg("bytes", transfer.bytes);
    }
    const Stream& stream = trace_->streams[item.stream];
    file_->arg("host pid", stream.pid);
    file_->arg("device", stream.device_id);
    file_->arg("stream", stream.stream_id);
    figure_arg("correlation", item.correlation_id);
    if (item.graph_id != 0) file_->arg("graph id", item.graph_id);
    if (!item.timed) file_->arg("timed", "false");
    source_args(item.source);
  }

  void config_args(const KernelConfig& config) {
    for (const auto& [key, size] : {std::pair("grid", config.grid), {"block", config.block}}) {
      if (size[0] != 0) file_->arg(key, fmt::format("[{},{},{}]", size[0], size[1], size[2]));
    }
    figure_arg("registers per thread", config.registers);
    if (config.static_shared_bytes != kUnknown) {
      file_->arg("shared memory",
                 int64_t{config.static_shared_bytes} + std::max(config.dynamic_shared_bytes, 0));
    }
    figure_arg("dynamic shared memory", config.dynamic_shared_bytes);
    figure_arg("local memory", config.local_bytes_per_thread);
  }

  const Trace* trace_;
  const Selection* selection_;
  EventFile* file_;
  const Progress* progress_;
  Tracks tracks_;
  std::vector<std::string> quoted_;
  std::unordered_map<StringId, bool> valid_arrays_;
  std::unordered_map<StringId, CallKind> kinds_by_name_;
  std::vector<std::pair<int32_t, int32_t>> call_tracks_;
  Places places_{*trace_};
  std::unordered_map<Index, std::string> stacks_;
  size_t events_done_ = 0;
};

}  // namespace

int64_t export_trace(const Trace& trace, const Steps& steps, const Selection& selection,
                     const std::filesystem::path& file, const Progress& progress) {
  const int64_t offset_ns = export_time_offset_ns(trace);
  EventFile events(file, export_header_json(trace, offset_ns, selection.is_whole_run()), offset_ns);
  TraceExporter exporter(trace, selection, events, progress);
  exporter.write_steps(steps);
  exporter.write_gaps();
  exporter.write_counters();
  exporter.write_collectives();
  exporter.write_host_events();
  const int64_t kernels = exporter.write_work();
  events.finish();
  return kernels;
}

}  // namespace stepscope
