#pragma once

#include <functional>
#include <string_view>

namespace stepscope {

// Told many times a second how far a long job has got, from 0 to 1 within each stage. It is called
// on the thread that started the job, and may throw to cancel it.
using Progress = std::function<void(std::string_view stage, double fraction)>;

inline void report_progress(const Progress& progress, std::string_view stage, double fraction) {
  if (progress) progress(stage, fraction);
}

}  // namespace stepscope
