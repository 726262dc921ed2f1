#pragma once

#include <filesystem>
#include <string_view>

namespace stepscope {

// An output that appears whole or not at all: write to path(), then commit().
class PendingFile {
 public:
  // Creates an empty file beside `destination`. Throws Error if that folder cannot be written.
  explicit PendingFile(std::filesystem::path destination);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::filesystem::path& path() const { return temporary_; }
  const std::filesystem::path& destination() const { return destination_; }
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

// A private folder under $TMPDIR, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Makes SIGINT, SIGTERM and SIGHUP remove every live PendingFile and TemporaryFolder before they
// end the process. Call it before any thread starts. It blocks those signals, so a command that
// handles them itself, or whose children must get them, does not call it.
void remove_temporaries_on_signal();

}  // namespace stepscope
