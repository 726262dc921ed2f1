#pragma once

#include <fmt/format.h>
#include <zlib.h>

#include <filesystem>
#include <memory>

#include "analysis/device/counter_series.h"
#include "base/temporary.h"

namespace stepscope {

// A track in the viewer, by the ids that the file gives it.
struct Track {
  int64_t pid = 0;
  int64_t tid = 0;

  bool operator==(const Track&) const = default;
};

// With its quotes.
std::string json_string(std::string_view text);

// Writes the Trace Event Format, through gzip if the name ends in ".gz". Nothing appears under that
// name before finish(). Parameters called `json` are written as they are.
class EventFile {
 public:
  // `header_json` is an object, to which the events are added. Times are written less the offset.
  EventFile(const std::filesystem::path& file, std::string_view header_json,
            int64_t time_offset_ns);

  // Args go to the event that was begun last.
  void begin_span(std::string_view category, std::string_view name_json, Track track,
                  int64_t start_ns, int64_t end_ns);
  void begin_instant(std::string_view category, std::string_view name_json, Track track,
                     int64_t time_ns);
  void begin_metadata(std::string_view name, Track track);
  void arg(std::string_view key, std::string_view json);
  void arg(std::string_view key, int64_t number) { arg(key, text_of(fmt::format_int(number))); }

  void counter(const CounterSeries& series, int64_t pid);
  void arrow(int64_t id, Track from, int64_t from_ns, Track to, int64_t to_ns);

  void finish();

 private:
  static std::string_view text_of(const fmt::format_int& number) {
    return {number.data(), number.size()};
  }

  void begin_event(std::string_view phase, std::string_view category, std::string_view name_json,
                   Track track);
  void end_event();
  void put(std::string_view text) { buffer_.append(text); }
  void put_microseconds(std::string_view lead, int64_t ns);
  void flush();
  [[noreturn]] void throw_write_error() const;

  PendingFile pending_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  int64_t time_offset_ns_;
  fmt::memory_buffer buffer_;
  bool has_events_ = false;
  bool in_args_ = false;
};

}  // namespace stepscope
