#include "spool/spool_writer.h"

#include <chrono>
#include <utility>

#include "contract/job.h"
#include "guest.h"

namespace stepscope::collector {

SpoolWriter::SpoolWriter(std::string folder, const spool::Process& process)
    : file_(std::move(folder), process) {}

void SpoolWriter::start() {
  start_thread("stepscope-write", [this] {
    try {
      write_until_closed();
    } catch (const std::exception& failure) {
      warn("recording has stopped, and the program runs on: ", failure.what());
    }
    file_.close();
    const std::lock_guard guard(lock_);
    closed_ = true;
    stopped_ = true;
  });
}

void SpoolWriter::restart_in(std::string folder, const spool::Process& process) {
  {
    const std::lock_guard guard(lock_);
    file_ = SpoolFile(std::move(folder), process);
    open_chunk_ = facts_;
    tasks_.clear();
    unwritten_bytes_ = segment_bytes_ = 0;
    stopped_ = closed_ = false;
  }
  start();
}

void SpoolWriter::add_note(std::string_view id, std::string_view message, int64_t count,
                           bool records_lost) {
  add(spool::Note{count, records_lost}, {id, message});
}

void SpoolWriter::add_chunk(std::string records) {
  const std::lock_guard guard(lock_);
  if (records.empty() || !has_room()) return;
  seal();
  enqueue(std::move(records));
}

void SpoolWriter::start_segment(int64_t bytes_to_keep) {
  const std::lock_guard guard(lock_);
  start_segment_locked(bytes_to_keep);
}

void SpoolWriter::finish_segment() {
  const std::lock_guard guard(lock_);
  note_drops();
  append(spool::End{job::now_ns()}, {});
  start_segment_locked(/*bytes_to_keep=*/0);
  work_arrived_.notify_one();
}

void SpoolWriter::start_segment_locked(int64_t bytes_to_keep) {
  if (closed_) return;
  seal();
  tasks_.push_back({.bytes_to_keep = bytes_to_keep});
  segment_bytes_ = 0;
  open_chunk_ = facts_;
}

void SpoolWriter::mark_end(bool forever) {
  {
    const std::lock_guard guard(lock_);
    note_drops();
    append(spool::End{job::now_ns()}, {});
    seal();
    closed_ = closed_ || forever;
  }
  work_arrived_.notify_one();
  wait_until([&] { return stopped_ || (!forever && unwritten_bytes_ == 0); }, 5 * kSecond);
}

bool SpoolWriter::has_room() {
  constexpr int64_t kMostUnwrittenBytes = 24 << 20;
  if (closed_) return false;
  if (unwritten_bytes_ < kMostUnwrittenBytes) return true;
  ++drops_;
  return false;
}

[[gnu::noinline]] void SpoolWriter::seal() {
  if (open_chunk_.empty()) return;
  // A copy, so that the open chunk keeps its room and the host's threads seldom allocate.
  enqueue(open_chunk_);
  open_chunk_.clear();
}

void SpoolWriter::enqueue(std::string records) {
  constexpr int64_t kBytesWorthWakingFor = 2 << 20;
  const auto bytes = static_cast<int64_t>(records.size());
  tasks_.push_back({std::move(records)});
  segment_bytes_ += bytes + static_cast<int64_t>(sizeof(spool::ChunkHeader));
  unwritten_bytes_ += bytes;
  if (unwritten_bytes_ >= kBytesWorthWakingFor) work_arrived_.notify_one();
}

void SpoolWriter::note_drops() {
  if (drops_ == 0) return;
  append(spool::Note{std::exchange(drops_, 0), true},
         {"disk-too-slow", "Ranges or batches of GPU records were dropped: the disk fell behind."});
}

void SpoolWriter::write_until_closed() {
  constexpr std::chrono::milliseconds kPeriod(50);
  for (std::vector<Task> tasks;; tasks.clear()) {
    {
      std::unique_lock guard(lock_);
      if (tasks_.empty() && closed_) return;
      if (tasks_.empty()) work_arrived_.wait_for(guard, kPeriod);
      note_drops();
      seal();
      tasks.swap(tasks_);
    }
    for (Task& task : tasks) {
      const std::string records = std::move(task.records);
      if (records.empty()) {
        file_.start_segment(task.bytes_to_keep);
      } else {
        file_.write_chunk(records);
      }
      unwritten_bytes_ -= static_cast<int64_t>(records.size());
    }
  }
}

}  // namespace stepscope::collector
