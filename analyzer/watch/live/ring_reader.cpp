#include "watch/live/ring_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>
#include <sstream>

#include "base/descriptor.h"
#include "import/spool/symbols.h"

namespace stepscope {

std::optional<RingReader> RingReader::open(const std::filesystem::path& file) {
  const Descriptor descriptor(::open(file.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  struct stat status{};
  if (fstat(descriptor.number(), &status) != 0 || status.st_size != sizeof(ring::File)) return {};
  void* const memory =
      mmap(nullptr, sizeof(ring::File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.number(), 0);
  if (memory == MAP_FAILED) return {};
  const std::shared_ptr<ring::File> mapped(static_cast<ring::File*>(memory),
                                           [](ring::File* all) { munmap(all, sizeof *all); });
  if (mapped->control.magic != ring::kMagic) return {};
  return RingReader(mapped);
}

int64_t RingReader::read(std::vector<Entry>& entries) {
  const size_t earlier = entries.size();
  const uint64_t first = position_;
  for (const uint64_t end = control().next_position; position_ < end; ++position_) {
    const ring::Slot& slot = file_->slots[position_ % ring::kEvents];
    if (slot.stamp.load(std::memory_order_acquire) != position_ + 1) break;
    entries.push_back({position_, slot.event});
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  const uint64_t written = control().next_position;
  if (written - first <= ring::kEvents) return 0;
  // The writers have come round, so what we have just copied may be torn.
  entries.resize(earlier);
  position_ = written;
  return static_cast<int64_t>(written - first);
}

// The older half of their ring is left alone, as the process may be about to write there.
std::vector<GpuSample> RingReader::read_gpu_samples() {
  const auto& all = control().gpu_samples;
  const uint64_t taken = control().gpu_samples_taken;
  if (taken - gpu_samples_read_ > all.size() / 2) gpu_samples_read_ = taken - all.size() / 2;
  std::vector<GpuSample> samples;
  for (; gpu_samples_read_ < taken; ++gpu_samples_read_)
    samples.push_back(all[gpu_samples_read_ % all.size()]);
  return samples;
}

std::string RingReader::name_of(const ring::Event& work) {
  using enum ring::Kind;
  if (work.kind == kUpload) return "a copy to the device";
  if (work.kind == kDownload) return "a copy to the host";
  if (work.kind == kOtherCopy) return "a copy";
  if (work.kind == kGraph) return fmt::format("graph {:#x}", work.subject);
  const std::string_view names(file_->names.data(), file_->names.size());
  while (name_bytes_read_ + sizeof(ring::KernelName) <= names.size()) {
    const auto* entry = reinterpret_cast<const ring::KernelName*>(&names[name_bytes_read_]);
    const uint64_t bytes = std::min<uint64_t>(entry->bytes, names.size());
    if (bytes == 0) break;
    names_[entry->handle] = names.substr(name_bytes_read_ + sizeof *entry, bytes);
    name_bytes_read_ += sizeof *entry + (bytes + 7) / 8 * 8;
  }
  const auto known = names_.find(work.subject);
  return known != names_.end() ? demangled(known->second)
                               : fmt::format("kernel {:#x}", work.subject);
}

std::map<int64_t, std::vector<std::string>> RingReader::python_stacks() const {
  std::map<int64_t, std::vector<std::string>> stacks;
  std::istringstream lines(text_in(file_->python_stacks));
  int64_t tid = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(' ')) {
      stacks[tid].push_back(line.substr(1));
    } else {
      tid = std::strtoll(line.c_str(), nullptr, 10);
    }
  }
  return stacks;
}

}  // namespace stepscope
