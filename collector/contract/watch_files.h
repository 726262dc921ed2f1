#pragma once

#include <string_view>

// By these, anyone can tell the output of `stepscope watch`.
namespace stepscope {

inline constexpr std::string_view kWatchFolderMark = "stepscope-watch.txt";  // In the job's folder.
inline constexpr std::string_view kStatusFileName = "status.json";           // In a process's.
inline constexpr std::string_view kWatchExportTool = "stepscope watch";  // In its export's header.

}  // namespace stepscope
