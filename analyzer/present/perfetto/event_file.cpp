#include "present/perfetto/event_file.h"

#include <cerrno>

#include "base/error.h"
#include "base/json.h"

namespace stepscope {

std::string json_string(std::string_view text) {
  return dump_json(text);
}

// Mode "T" makes zlib write plain bytes.
EventFile::EventFile(const std::filesystem::path& file, std::string_view header_json,
                     int64_t time_offset_ns)
    : pending_(file),
      stream_(gzopen(pending_.path().c_str(), file.extension() == ".gz" ? "wb3" : "wbT"), gzclose),
      time_offset_ns_(time_offset_ns) {
  if (!stream_) throw_write_error();
  put(header_json.substr(0, header_json.rfind('}')));
  put(",\n\"traceEvents\":[\n");
}

void EventFile::begin_event(std::string_view phase, std::string_view category,
                            std::string_view name_json, Track track) {
  constexpr size_t kFlushBytes = 1 << 20;
  if (std::exchange(has_events_, true)) {
    end_event();
    put(",\n");
  }
  if (buffer_.size() > kFlushBytes) flush();
  fmt::format_to(fmt::appender(buffer_), R"({{"ph":"{}","cat":"{}","name":{},"pid":{},"tid":{})",
                 phase, category, name_json, track.pid, track.tid);
}

void EventFile::end_event() {
  put(std::exchange(in_args_, false) ? "}}" : "}");
}

void EventFile::put_microseconds(std::string_view lead, int64_t ns) {
  put(lead);
  if (ns < 0) put("-");
  put(text_of(fmt::format_int(std::abs(ns / 1000))));
  put(".");
  put(text_of(fmt::format_int(1000 + std::abs(ns % 1000))).substr(1));
}

void EventFile::begin_span(std::string_view category, std::string_view name_json, Track track,
                           int64_t start_ns, int64_t end_ns) {
  begin_event("X", category, name_json, track);
  put_microseconds(R"(,"ts":)", start_ns - time_offset_ns_);
  put_microseconds(R"(,"dur":)", end_ns - start_ns);
}

void EventFile::counter(const CounterSeries& series, int64_t pid) {
  const std::string name = json_string(
      series.device_id == kUnknown ? std::string(series.name)
                                   : fmt::format("GPU {}: {}", series.device_id, series.name));
  for (const auto& [time_ns, value] : series.points) {
    begin_event("C", "counter", name, {pid, 0});
    put_microseconds(R"(,"ts":)", time_ns - time_offset_ns_);
    arg(series.unit.empty() ? "count" : series.unit, fmt::to_string(value));
  }
}

void EventFile::begin_instant(std::string_view category, std::string_view name_json, Track track,
                              int64_t time_ns) {
  begin_event("i", category, name_json, track);
  put_microseconds(R"(,"s":"t","ts":)", time_ns - time_offset_ns_);
}

void EventFile::begin_metadata(std::string_view name, Track track) {
  begin_event("M", "__metadata", json_string(name), track);
}

void EventFile::arg(std::string_view key, std::string_view json) {
  put(std::exchange(in_args_, true) ? R"(,")" : R"(,"args":{")");
  put(key);
  put(R"(":)");
  put(json);
}

void EventFile::arrow(int64_t id, Track from, int64_t from_ns, Track to, int64_t to_ns) {
  const fmt::format_int id_digits(id);
  begin_event("s", "ac2g", R"("launch")", from);
  put_microseconds(R"(,"ts":)", from_ns - time_offset_ns_);
  put(R"(,"id":)");
  put(text_of(id_digits));
  begin_event("f", "ac2g", R"("launch")", to);
  put_microseconds(R"(,"ts":)", to_ns - time_offset_ns_);
  put(R"(,"bp":"e","id":)");
  put(text_of(id_digits));
}

void EventFile::flush() {
  if (gzfwrite(buffer_.data(), 1, buffer_.size(), stream_.get()) != buffer_.size()) {
    throw_write_error();
  }
  buffer_.clear();
}

void EventFile::finish() {
  if (has_events_) end_event();
  put("\n]}\n");
  flush();
  if (gzclose(stream_.release()) != Z_OK) throw_write_error();
  pending_.commit();
}

void EventFile::throw_write_error() const {
  throw Error(pending_.destination(), "cannot be written: " + errno_text(errno));
}

}  // namespace stepscope
