#pragma once

#include <string>
#include <string_view>

#include "contract/spool_format.h"
#include "contract/watch_ring.h"

namespace stepscope::collector {

// This process's ring, which stays mapped for good. For any thread; nothing here waits.
class RingWriter {
 public:
  // Throws std::runtime_error.
  RingWriter(const std::string& folder, const spool::Process& process);

  ring::File& file() const { return *file_; }
  ring::Control& control() const { return file_->control; }
  uint64_t next_position() const { return control().next_position.load(); }

  // Returns the event's position.
  uint64_t add(const ring::Event& event) const {
    const uint64_t position = control().next_position.fetch_add(1);
    ring::Slot& slot = file_->slots[position % ring::kEvents];
    // The watcher has had those lines since, and the next locked instruction would wait for them.
    // The compiler's own prefetch would fetch them only for reading.
    asm("prefetchw %0" : : "m"(file_->slots[(position + 8) % ring::kEvents]));
    slot.event = event;
    slot.stamp.store(position + 1, std::memory_order_release);
    return position;
  }

  void prepare_next_pages() const;  // For a thread of ours, every few milliseconds.
  void add_gpu_sample(const GpuSample& sample) const;  // For one thread.
  void add_name(uint64_t handle, std::string_view name) const;

 private:
  ring::File* file_;
};

// Cut to fit, with a zero byte after it.
template <size_t kBytes>
void set_text(std::array<char, kBytes>& field, std::string_view text) {
  field[text.copy(field.data(), kBytes - 1)] = '\0';
}

}  // namespace stepscope::collector
