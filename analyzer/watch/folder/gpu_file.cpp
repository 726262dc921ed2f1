#include "watch/folder/gpu_file.h"

#include <algorithm>

namespace stepscope {
namespace {

static_assert(sizeof(GpuSample) == 72);
constexpr int64_t kEarlyRowNs = 900'000'000;
constexpr int64_t kLateRowNs = 15'000'000'000;
constexpr int64_t kTimeOfShortRowsNs = 3600'000'000'000;

bool is_possible_sample(const GpuSample& row) {
  return row.reading.start_ns > 0 && row.reading.end_ns > row.reading.start_ns &&
         std::min(row.used_bytes, row.free_bytes) >= -1;
}

}  // namespace

void GpuFileWriter::add(const GpuSample& sample) {
  if (first_unix_ns_ == 0) first_unix_ns_ = sample.reading.start_ns;
  const auto [open, is_new] = open_rows_.try_emplace(sample.reading.device_id, sample);
  spool::GpuReading& row = open->second.reading;
  if (const spool::GpuReading before = row; !is_new) {
    open->second = sample;
    // The clock may have been set, or samples have gone unread.
    if (before.end_ns == row.start_ns && before.end_ns > before.start_ns) {
      row.start_ns = before.start_ns;
      row.energy_mj =
          std::min(row.energy_mj, before.energy_mj) < 0 ? -1 : row.energy_mj + before.energy_mj;
    }
  }
  const bool is_late = row.end_ns - first_unix_ns_ > kTimeOfShortRowsNs;
  if (row.end_ns - row.start_ns < (is_late ? kLateRowNs : kEarlyRowNs)) return;
  rows_.add(open->second);
  open_rows_.erase(open);
}

std::vector<GpuSample> read_gpu_file(const std::filesystem::path& file, Quality& quality) {
  return read_rows(file, is_possible_sample, quality);
}

}  // namespace stepscope
