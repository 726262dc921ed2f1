#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "watch/folder/row_file.h"

namespace stepscope {

// A step of a watched process, or several short ones together. It is stored as it lies in memory.
struct WatchedStep {
  static constexpr uint16_t kIsTraced = 1;    // A capture slowed it.
  static constexpr uint16_t kIsAttached = 2;  // CUPTI had stayed attached.
  static constexpr uint16_t kBeginsLoop = 4;  // Earlier steps were of another loop.
  static constexpr uint16_t kIsWarmup = 8;
  static constexpr uint16_t kIsUnfinished = 16;  // The GPU was not seen to finish it.

  int64_t end_unix_ns = 0;
  int64_t total_ns = 0;  // From the end of the step before.
  uint32_t launches = 0;
  uint16_t steps = 1;
  uint16_t flags = 0;

  double cycle_ns() const { return static_cast<double>(total_ns) / steps; }
  double launches_a_step() const { return static_cast<double>(launches) / steps; }
  std::string_view phase() const {
    if ((flags & kIsUnfinished) != 0) return "unfinished";
    return (flags & kIsWarmup) != 0 ? "warmup" : is_steady() ? "steady" : "traced";
  }
  bool is_steady() const { return (flags & (kIsTraced | kIsWarmup | kIsUnfinished)) == 0; }
};

// Appends to a file of steps. After the first million rows, one covers at least 100 ms, so that a
// week of the shortest steps takes no more room than that of long ones.
class StepFileWriter {
 public:
  explicit StepFileWriter(std::filesystem::path file) : rows_(std::move(file)) {}

  void add(const WatchedStep& step);
  void flush() { rows_.flush(); }

 private:
  RowWriter<WatchedStep> rows_;
};

std::vector<WatchedStep> read_step_file(const std::filesystem::path& file, Quality& quality);

}  // namespace stepscope
