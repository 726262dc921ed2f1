#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/sqlite.h"

// The layout of pages: https://www.sqlite.org/fileformat.html#b_tree_pages
namespace stepscope {

// Walks a table's tree in the file, and hands out the pages that hold its rows, in order.
// Throws Error if the tree is malformed.
class LeafPages {
 public:
  // This many bytes after a page can be read, so that decoding need not check before each number.
  static constexpr size_t kSlackBytes = 32;

  LeafPages(const Database& database, int64_t root_page);

  // Moves to the next page. Returns false after the last.
  bool next();

  std::span<const uint8_t> page() const { return page_; }
  size_t row_count() const { return cell_count_; }
  const uint8_t* row(size_t index) const { return cell(kLeafHeaderBytes, index); }

  [[noreturn]] void throw_malformed() const;

 private:
  static constexpr size_t kLeafHeaderBytes = 8;
  static constexpr size_t kInteriorHeaderBytes = 12;

  void load(int64_t page_number);
  void queue_children();

  const uint8_t* cell(size_t header_bytes, size_t index) const {
    const uint8_t* pointer = &page_[header_bytes + 2 * index];
    const size_t offset = size_t{pointer[0]} << 8 | pointer[1];
    if (offset >= page_.size()) throw_malformed();
    return &page_[offset];
  }

  const Database* database_;
  sqlite3_file* file_ = nullptr;
  int64_t page_bytes_;
  int64_t page_count_;
  size_t usable_bytes_ = 0;
  int64_t pages_visited_ = 0;
  std::vector<int64_t> pages_to_visit_;  // The last comes next.
  std::vector<uint8_t> window_;          // Neighbouring pages, read together.
  int64_t window_first_page_ = 0;
  int64_t window_pages_ = 0;
  std::span<const uint8_t> page_;
  size_t cell_count_ = 0;
};

}  // namespace stepscope
