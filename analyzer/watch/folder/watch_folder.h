#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "contract/watch_files.h"
#include "watch/folder/process_status.h"

// The output of `stepscope watch`: a folder for each process that used the GPU. Several watchers
// may share it, as on the nodes of a cluster, and each writes only its own processes' folders.
namespace stepscope {

inline constexpr std::string_view kStepFileName = "steps.bin";
inline constexpr std::string_view kGpuFileName = "gpus.bin";
inline constexpr std::string_view kRequestFileName = "capture-request";

bool is_watch_folder(const std::filesystem::path& path);

// Makes it, or joins the job's other watchers in it. Throws Error if it holds traces or, unless
// `force` removes it, what an earlier job left of this rank. The rank is -1 if it is unknown.
void prepare_watch_folder(const std::filesystem::path& folder, int64_t rank, bool force);

struct ProcessFolder {
  std::filesystem::path path;
  ProcessStatus status;  // Its state is "died" also if its watcher died with it.
};

// By rank, and then by start. Throws Error.
std::vector<ProcessFolder> list_process_folders(const std::filesystem::path& folder);

// "rank 3", or "process 4711".
std::string process_label(const ProcessStatus& status);

// Asks each running process for a capture and waits. Returns them as they are by then. Throws Error
// if none runs.
std::vector<ProcessFolder> request_captures(const std::filesystem::path& folder);

}  // namespace stepscope
