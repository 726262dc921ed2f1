#include "spool/spool.h"

#include "base/error.h"
#include "contract/job.h"
#include "model/finalize.h"
#include "spool/converter.h"

namespace stepscope {

bool starts_like_spool(std::string_view head) {
  return head.starts_with(spool::kMagic);
}

bool is_spool_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path folder = path.has_filename() ? path : path.parent_path();
  return folder.extension() == job::kSpoolSuffix &&
         (std::filesystem::exists(folder / job::kLockFileName, ignored) ||
          !spool_files_in(folder).empty());
}

Trace read_spool(const std::filesystem::path& path, const Progress& progress) {
  std::error_code failure;
  if (!std::filesystem::exists(path, failure)) throw Error(path, "does not exist");
  Trace trace;
  trace.capture.tool = "stepscope";
  JobReader reader(path, [&](int32_t) -> Trace& { return trace; });
  while (reader.read_some()) report_progress(progress, "Reading", reader.fraction_read());
  reader.finish();
  finalize(trace);
  return trace;
}

std::filesystem::path finish_interrupted_recording(const std::filesystem::path& recording,
                                                   const Progress& progress) {
  const std::filesystem::path folder = spool_folder_of(recording);
  std::error_code ignored;
  while (!std::filesystem::exists(recording, ignored) && is_spool_folder(folder)) {
    const bool can_finish = access((folder / job::kLockFileName).c_str(), W_OK) == 0;
    if (first_process_is_running(folder) || count_live_writers(folder) > 0 || !can_finish) {
      return std::filesystem::exists(recording, ignored) ? recording : folder;
    }
    if (const auto claim = SpoolClaim::try_existing(folder)) {
      Converter(*claim, /*replace=*/false).finish(progress);
      break;
    }
    report_progress(progress, "Waiting for the recording", 0);
    pause_between_polls();
  }
  return recording;
}

}  // namespace stepscope
