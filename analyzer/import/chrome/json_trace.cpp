#include "import/chrome/json_trace.h"

#include <fmt/format.h>

#include <list>
#include <set>

#include "base/error.h"
#include "base/regex.h"
#include "base/utf8.h"
#include "contract/watch_files.h"
#include "import/chrome/event_stream.h"
#include "import/chrome/host_process.h"
#include "import/chrome/kineto_events.h"
#include "import/chrome/rocm_repairs.h"
#include "import/chrome/trace_header.h"
#include "import/look_alikes.h"
#include "import/stream/json_scanner.h"
#include "import/xla/xla_events.h"
#include "model/finalize.h"

namespace stepscope {
namespace {

std::optional<int64_t> time_after_ns(std::optional<int64_t> origin_ns,
                                     const JsonValue& microseconds) {
  const auto elapsed_ns = bounded_ns(microseconds.microseconds_as_ns());
  return origin_ns && elapsed_ns ? bounded_ns(*origin_ns + *elapsed_ns) : std::nullopt;
}

// A "B" event, copied until its "E" comes.
class OpenEvent {
 public:
  explicit OpenEvent(const TraceEvent& begin) {
    event_.category = keep(begin.category);
    event_.name = keep(begin.name);
    event_.start = keep(begin.start);
    add_args(begin);
  }
  OpenEvent(const OpenEvent&) = delete;
  OpenEvent& operator=(const OpenEvent&) = delete;

  void add_args(const TraceEvent& from) {
    for (const auto& [key, value] : from.args)
      event_.args.push_back({keep({key}).text, keep(value)});
  }

  const TraceEvent& event() const { return event_; }

 private:
  JsonValue keep(const JsonValue& value) { return {texts_.emplace_back(value.text), value.kind}; }

  std::list<std::string> texts_;
  TraceEvent event_;
};

class JsonTraceBuilder final : public EventSink {
 public:
  explicit JsonTraceBuilder(const std::filesystem::path& file) : file_(&file) {}

  void on_header(std::string_view key, const JsonValue& value) override {
    if (key == "stepscope") begin_export(children_of(value));
    has_kineto_header_ |= read_header_member(key, value, trace_);
  }

  void on_event(const TraceEvent& event) override {
    const std::string_view phase = event.phase.text;
    if (phase.size() != 1) {
      // XLA ends its events with an empty one.
      if (event.name.present() || event.start.present()) ++without_phase_;
      return;
    }
    ++events_;
    if (phase[0] == 'X') {
      const auto start_ns = time_of(event);
      add_span(event, lane_of(event), start_ns, time_after_ns(start_ns, event.duration));
    } else if (phase[0] == 'B') {
      const Lane lane = lane_of(event);
      open_events_[{lane.pid, lane.tid}].emplace_back(event);
    } else if (phase[0] == 'E') {
      close_event(event);
    } else if (phase[0] == 'M') {
      add_lane_name(event);
    } else if (event.category.text == "mark") {
      add_span(event, lane_of(event), time_of(event), time_of(event));
    } else if (event.category.text == "fwdbwd" || event.category.text == "forward_backward" ||
               event.name.text == "[memory]") {
      if (const auto time_ns = time_of(event)) kineto_.add_point(event, lane_of(event), *time_ns);
    }
  }

  Trace finish(const EventStreamResult& stream) {
    for (const auto& [lane, stack] : open_events_) {
      for (const OpenEvent& open : stack) {
        add_span(open.event(), {lane.first, lane.second}, time_of(open.event()), {});
      }
    }
    for (const QualityNote& note : stream.quality.notes()) trace_.quality.add(note);
    trace_.quality.add({"unreadable-events",
                        "Events have no phase or no beginning and were left out.", without_phase_,
                        /*records_lost=*/true});
    refuse_unless_ours(stream);
    kineto_.finish();
    if (!kineto_.recognised() && XlaEvents::recognises(names_)) {
      xla_.note_event_limit();
      xla_.finish(names_);
    } else {
      if (!is_export_) give_streams_their_host_process(trace_);
      describe_renumbered_devices(trace_);
      if (trace_.capture.tool.empty()) trace_.capture.tool = "kineto";
      note_unknown_categories();
    }
    refuse_if_gpu_events_were_not_understood();
    names_.name_host_lanes_of(trace_);
    finalize(trace_);
    kineto_.finish_collectives();
    if (trace_.capture.tool == "kineto") kineto_.add_sources();
    settle_clock_origin();
    return std::move(trace_);
  }

 private:
  // Ids may be labels. Those with no number get one that no process or thread has.
  int64_t lane_id_of(const JsonValue& id) {
    constexpr int64_t kFirstMadeUpId = int64_t{1} << 40;
    if (const auto number = id.integer()) return *number;
    if (id.text.empty()) return 0;
    if (id.text.starts_with("stream ")) return first_number_in(id.text).value_or(0);
    return kFirstMadeUpId + labels_.intern(id.text);
  }

  // An export's tracks need not have the ids of the threads that they show.
  Lane lane_of(const TraceEvent& event) {
    const Lane track{lane_id_of(event.pid), lane_id_of(event.tid)};
    if (!is_export_) return track;
    return {event.args.find("host pid").integer().value_or(track.pid),
            event.args.find("host tid").integer().value_or(track.tid)};
  }

  std::optional<int64_t> time_of(const TraceEvent& event) const {
    return time_after_ns(time_offset_ns_, event.start);
  }

  void begin_export(const JsonMembers& header) {
    if (header.find("format_version").integer() > 1) {
      throw Error(*file_, "was exported by a newer Stepscope; upgrade to read it");
    }
    if (header.find("tool").text == kWatchExportTool)
      throw Error(*file_, "is a watched job's export, with no kernels; name the job's folder");
    is_export_ = true;
    time_offset_ns_ = bounded_ns(header.find("time_offset_ns").integer()).value_or(0);
  }

  void add_span(const TraceEvent& event, Lane lane, std::optional<int64_t> start_ns,
                std::optional<int64_t> end_ns) {
    const bool has_end = start_ns && end_ns;
    const EventSpan span{event,
                         event.name.string(scratch_),
                         lane,
                         start_ns.value_or(0),
                         has_end ? *end_ns : start_ns.value_or(0),
                         start_ns.has_value(),
                         has_end};
    if (kineto_.add(span)) return;
    if (xla_.size() == 0)
      first_unknown_category_ = ellipsize(to_valid_utf8(event.category.text), 40);
    xla_.add(xla_event_of(span, long_name_));
    if (event.args.find("stream").present() && event.args.find("correlation").present())
      unknown_gpu_category_ = ellipsize(to_valid_utf8(event.category.text), 40);
    pids_with_other_events_.insert(lane.pid);
  }

  void close_event(const TraceEvent& end) {
    const Lane lane = lane_of(end);
    auto& stack = open_events_[{lane.pid, lane.tid}];
    if (stack.empty()) {
      ++without_phase_;
      return;
    }
    OpenEvent& open = stack.back();
    open.add_args(end);
    add_span(open.event(), lane, time_of(open.event()), time_of(end));
    stack.pop_back();
  }

  void add_lane_name(const TraceEvent& event) {
    const Lane lane = lane_of(event);
    const auto label = [&] { return to_valid_utf8(event.args.find("name").string()); };
    if (event.name.text == "process_name") names_.processes[lane.pid] = label();
    if (event.name.text == "thread_name") names_.threads[{lane.pid, lane.tid}] = label();
  }

  void refuse_unless_ours(const EventStreamResult& stream) const {
    if (events_ == 0 && stream.cut_short) {
      throw Error(*file_, "is cut short before its first event");
    }
    if (events_ == 0 && !stream.has_events_key) {
      throw Error(*file_, fmt::format("is JSON with no trace events. {}", kWhatCanBeRead));
    }
    if (events_ > 0 && !kineto_.recognised() && !has_kineto_header_ &&
        !XlaEvents::recognises(names_)) {
      throw Error(*file_,
                  fmt::format("is a Chrome trace from some other tool. {}", kWhatCanBeRead));
    }
  }

  // Such a trace must not pass for one of a job without GPU work.
  void refuse_if_gpu_events_were_not_understood() const {
    if (!trace_.work.empty()) return;
    if (unknown_gpu_category_) {
      throw Error(*file_, fmt::format("has its GPU events in the category \"{}\", which Stepscope "
                                      "does not know. {}",
                                      *unknown_gpu_category_, kWhatCanBeRead));
    }
    static const Regex gpu_process("/(device:)?gpu:[0-9]", Regex::Case::kIgnore);
    for (const auto& [pid, name] : names_.processes) {
      if (!gpu_process.found_in(name) || !pids_with_other_events_.contains(pid)) continue;
      throw Error(*file_,
                  name.ends_with(" Compute")
                      ? "is a TensorFlow 1 timeline, which has no launch calls; profile with "
                        "tf.profiler.experimental, Nsight Systems or `stepscope record`"
                      : fmt::format("has events on \"{}\" in a layout that Stepscope does "
                                    "not know. {}",
                                    ellipsize(name, 60), kWhatCanBeRead));
    }
  }

  void note_unknown_categories() {
    trace_.quality.add(
        {"unknown-events",
         fmt::format("Events of unknown categories were left out, the first being \"{}\".",
                     first_unknown_category_),
         static_cast<int64_t>(xla_.size())});
  }

  void settle_clock_origin() {
    std::optional<int64_t>& origin_ns = trace_.capture.clock_origin_unix_ns;
    origin_ns = bounded_ns(origin_ns);
    if (origin_ns) *origin_ns -= time_offset_ns_;
    if (is_export_) return;
    // Before it wrote a base time, Kineto counted from 1970.
    constexpr int64_t kYear2001Ns = 1'000'000'000'000'000'000;
    const auto from_1970 = [](const auto& events) {
      return !events.empty() && events.back().start_ns > kYear2001Ns;
    };
    if (from_1970(trace_.calls) || from_1970(trace_.ranges)) origin_ns = 0;
  }

  const std::filesystem::path* file_;
  Trace trace_;
  KinetoEvents kineto_{trace_};
  XlaEvents xla_{trace_};
  LaneNames names_;
  StringPool labels_;
  std::map<std::pair<int64_t, int64_t>, std::list<OpenEvent>> open_events_;
  std::string scratch_;
  std::string long_name_;
  bool has_kineto_header_ = false;
  bool is_export_ = false;
  int64_t time_offset_ns_ = 0;
  int64_t events_ = 0;
  int64_t without_phase_ = 0;

  std::string first_unknown_category_;
  std::optional<std::string> unknown_gpu_category_;
  std::set<int64_t> pids_with_other_events_;
};

}  // namespace

Resemblance sniff_json_trace(InputFile& file) {
  if (file.database()) return Resemblance::kNone;
  const std::string_view head = file.text().head();
  // Lines of a log may precede it. An archive that holds a trace has zeros in its own header.
  if (head.find("\"traceEvents\"") < head.find('\0')) return Resemblance::kClear;
  const size_t first = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && head[first] != '{' && head[first] != '[')
    return Resemblance::kNone;
  const bool has_keys = std::min(head.find("\"schemaVersion\""), head.find("\"ph\"")) < head.size();
  return has_keys ? Resemblance::kClear : Resemblance::kFaint;
}

Trace import_json_trace(InputFile& file) {
  if (const auto refusal = refusal_by_first_keys(file.text().head()))
    throw Error(file.path(), *refusal);
  JsonTraceBuilder builder(file.path());
  return builder.finish(read_event_stream(file.text(), builder, file.path()));
}

}  // namespace stepscope
