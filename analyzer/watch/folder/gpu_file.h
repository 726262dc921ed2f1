#pragma once

#include <map>

#include "contract/gpu_sample.h"
#include "watch/folder/row_file.h"

namespace stepscope {

// Appends to a file of what NVML said. A row has the energy since the row before, and otherwise its
// last sample's figures. It covers a second, and after the first hour a quarter of a minute.
class GpuFileWriter {
 public:
  explicit GpuFileWriter(std::filesystem::path file) : rows_(std::move(file)) {}

  void add(const GpuSample& sample);
  void flush() { rows_.flush(); }

 private:
  RowWriter<GpuSample> rows_;
  std::map<uint32_t, GpuSample> open_rows_;  // By device.
  int64_t first_unix_ns_ = 0;
};

std::vector<GpuSample> read_gpu_file(const std::filesystem::path& file, Quality& quality);

}  // namespace stepscope
