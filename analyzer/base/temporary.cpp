#include "base/temporary.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/error.h"

namespace stepscope {
namespace {

struct LiveTemporaries {
  std::mutex lock;
  std::set<std::filesystem::path> paths;
};

// Never destroyed: the signal thread may outlive main.
LiveTemporaries& live_temporaries() {
  static auto* const live = new LiveTemporaries;
  return *live;
}

void discard_temporary(const std::filesystem::path& path) {
  const std::lock_guard guard(live_temporaries().lock);
  std::error_code ignored;
  if (live_temporaries().paths.erase(path) > 0) std::filesystem::remove_all(path, ignored);
}

}  // namespace

PendingFile::PendingFile(std::filesystem::path destination) : destination_(std::move(destination)) {
  std::error_code ignored;
  const auto existing = std::filesystem::status(destination_, ignored);
  // Renaming over a device or a pipe would replace it.
  if (std::filesystem::exists(existing) && !std::filesystem::is_regular_file(existing)) {
    throw Error(destination_, "cannot be written: it is not a regular file");
  }
  temporary_ = destination_.parent_path() /
               fmt::format(".stepscope-{}-{:08x}.partial", getpid(), std::random_device()());
  const std::lock_guard guard(live_temporaries().lock);
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) throw Error(destination_, "cannot be written: " + errno_text(errno));
  close(descriptor);
  live_temporaries().paths.insert(temporary_);
}

PendingFile::~PendingFile() {
  discard_temporary(temporary_);
}

void PendingFile::commit() {
  const std::lock_guard guard(live_temporaries().lock);
  std::error_code failure;
  std::filesystem::rename(temporary_, destination_, failure);
  if (failure) throw Error(destination_, "cannot be written: " + failure.message());
  live_temporaries().paths.erase(temporary_);
}

TemporaryFolder::TemporaryFolder() {
  const char* configured = std::getenv("TMPDIR");
  const std::filesystem::path parent = configured && *configured != '\0' ? configured : "/tmp";
  std::string name = parent / "stepscope-XXXXXX";
  const std::lock_guard guard(live_temporaries().lock);
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(parent, "cannot hold a temporary folder: " + errno_text(errno));
  }
  path_ = name;
  live_temporaries().paths.insert(path_);
}

TemporaryFolder::~TemporaryFolder() {
  discard_temporary(path_);
}

void remove_temporaries_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) sigaddset(&signals, number);  // Respect nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    if (sigwait(&signals, &number) != 0) return;
    const std::lock_guard guard(live_temporaries().lock);
    std::error_code ignored;
    for (const auto& path : live_temporaries().paths) std::filesystem::remove_all(path, ignored);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
  }).detach();
}

}  // namespace stepscope
