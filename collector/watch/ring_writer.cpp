#include "watch/ring_writer.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <stdexcept>

#include "guest.h"

namespace stepscope::collector {
namespace {

// The blocks are allotted now, since a full disk would later be a SIGBUS in the host.
ring::File* map_new_ring(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) throw std::runtime_error(path + " cannot be made: " + describe_errno(errno));
  int failure = posix_fallocate(descriptor, 0, sizeof(ring::File));
  void* memory = MAP_FAILED;
  if (failure == 0) {
    memory = mmap(nullptr, sizeof(ring::File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    failure = errno;
  }
  close(descriptor);
  if (memory != MAP_FAILED) return static_cast<ring::File*>(memory);
  unlink(path.c_str());
  throw std::runtime_error(path + " cannot be written: " + describe_errno(failure));
}

}  // namespace

RingWriter::RingWriter(const std::string& folder, const spool::Process& process)
    : file_(map_new_ring(folder + "/" + std::to_string(process.start_ns) + "-" +
                         std::to_string(process.pid) + std::string(ring::kSuffix))) {
  prepare_next_pages();
  control().start_unix_ns = process.start_ns;
  control().pid = process.pid;
  control().rank = process.rank;
  control().world_size = process.world_size;
}

// The first write to a page takes a fault of 10 µs or more, and so does the first after each time
// that the system has saved the page. On a network's file system, it may wait for that.
void RingWriter::prepare_next_pages() const {
  constexpr size_t kSlotsInPage = 4096 / sizeof(ring::Slot);
  constexpr size_t kPagesAhead = 128;
  const uint64_t position = next_position();
  for (size_t page = 1; page <= kPagesAhead; ++page) {
    std::atomic<uint64_t>& stamp =
        file_->slots[(position + page * kSlotsInPage) % ring::kEvents].stamp;
    uint64_t same = stamp;
    stamp.compare_exchange_strong(same, same);
  }
}

void RingWriter::add_gpu_sample(const GpuSample& sample) const {
  control().gpu_samples[control().gpu_samples_taken % control().gpu_samples.size()] = sample;
  ++control().gpu_samples_taken;
}

void RingWriter::add_name(uint64_t handle, std::string_view name) const {
  constexpr size_t kLongestName = 2048;
  name = name.substr(0, kLongestName);
  const size_t bytes = sizeof(ring::KernelName) + (name.size() + 7) / 8 * 8;
  const uint64_t at = control().name_bytes.fetch_add(bytes);
  if (at + bytes > file_->names.size()) return;
  auto* entry = reinterpret_cast<ring::KernelName*>(&file_->names[at]);
  entry->handle = handle;
  name.copy(&file_->names[at + sizeof *entry], name.size());
  entry->bytes = name.size();
}

}  // namespace stepscope::collector
