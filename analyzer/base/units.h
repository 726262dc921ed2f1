#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Figures as people read them: three significant digits and a unit.
namespace stepscope {

std::string format_duration(double ns);       // "372 µs", "1.25 s"
std::string format_bytes(double bytes);       // "4.10 kB", "2.05 GB"
std::string format_count(double count);       // "4,122", or "1.5" for a mean
std::string format_percent(double fraction);  // "4.2%", "37%"
std::string format_change(double fraction);   // "+4.2%", "-37%"

// "1 kernel", "4,122 kernels". Give `plural` where adding an s is wrong.
std::string count_of(double count, std::string_view singular, std::string_view plural = {});

}  // namespace stepscope
