#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

// The layout of rows: https://www.sqlite.org/fileformat.html#record_format
namespace stepscope {

// Stands for NULL in a row of integers.
inline constexpr int64_t kNullCell = std::numeric_limits<int64_t>::min();

// Decodes the rows of a SQLite table that hold only integers and NULLs, and lie on one page.
class RowDecoder {
 public:
  // The table's column N goes to cell `targets[N]`. Later columns are not looked at.
  explicit RowDecoder(std::vector<size_t> targets) : targets_(std::move(targets)) {}

  // Always sets `row_id`. Returns false for a row of any other kind, which SQLite must then read.
  // It may read up to LeafPages::kSlackBytes past the page.
  bool decode(const uint8_t* row, std::span<const uint8_t> page, int64_t& row_id,
              int64_t* cells) const;

 private:
  std::vector<size_t> targets_;
};

}  // namespace stepscope
