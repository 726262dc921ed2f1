#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model/quality.h"

namespace stepscope {

// Files of records that are stored as they lie in memory, and only ever appended to.

// At their own offset, so that a write which a full disk cut short is made again. Throws Error.
void write_bytes_at(const std::filesystem::path& file, std::span<const std::byte> bytes,
                    int64_t offset);
// 0 if there is no such file. Both throw Error.
size_t size_of_row_file(const std::filesystem::path& file);
void read_first_bytes(const std::filesystem::path& file, std::span<std::byte> bytes);

template <typename Row>
class RowWriter {
 public:
  explicit RowWriter(std::filesystem::path file) : file_(std::move(file)) {}

  void add(const Row& row) {
    constexpr size_t kMostUnwrittenRows = 1 << 20;
    if (unwritten_.size() < kMostUnwrittenRows) unwritten_.push_back(row);
  }

  // Throws Error. What could not be written is kept for the next time, up to a limit.
  void flush() {
    if (unwritten_.empty()) return;
    write_bytes_at(file_, std::as_bytes(std::span(unwritten_)),
                   rows_written_ * int64_t{sizeof(Row)});
    rows_written_ += std::ssize(unwritten_);
    unwritten_.clear();
  }

  int64_t rows_written() const { return rows_written_; }
  Row* last_unwritten() { return unwritten_.empty() ? nullptr : &unwritten_.back(); }

 private:
  std::filesystem::path file_;
  std::vector<Row> unwritten_;
  int64_t rows_written_ = 0;
};

void note_damaged_rows(const std::filesystem::path& file, size_t rows, Quality& quality);

// As far as it is written, and empty if there is none. Rows that cannot be, such as the zeros that
// a node's crash leaves, are left out with a note.
template <typename Row>
std::vector<Row> read_rows(const std::filesystem::path& file, bool (*is_possible)(const Row&),
                           Quality& quality) {
  std::vector<Row> rows(size_of_row_file(file) / sizeof(Row));
  if (!rows.empty()) read_first_bytes(file, std::as_writable_bytes(std::span(rows)));
  note_damaged_rows(file, std::erase_if(rows, [&](const Row& row) { return !is_possible(row); }),
                    quality);
  return rows;
}

}  // namespace stepscope
