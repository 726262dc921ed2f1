#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "api/api.h"
#include "watch/folder/process_status.h"

namespace stepscope {

// A capture of trouble, set against the healthy one before it.
struct ExplainedCapture {
  size_t process = 0;
  CaptureNote capture;
  std::filesystem::path file;
  std::filesystem::path healthy_file;
  std::string summary;  // A sentence or two.
  std::string cause;    // The same, and the first new finding if that names no culprit.
  // Its stalls are set against its other steps instead, as the level may have changed since.
  bool is_against_itself = false;
  ComparedRuns compared;
  std::vector<Finding> new_findings;
};

// Reads its files, and fills in the rest. Throws Error.
void explain_capture(const ProcessStatus& status, const Progress& progress, ExplainedCapture& one);

}  // namespace stepscope
