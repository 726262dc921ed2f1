#include "store/table_scan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <future>

#include "store/leaf_pages.h"

namespace stepscope {
namespace {

// 0 for a virtual table, one without row ids, or one with generated columns.
int64_t plain_table_root(const Database& database, const std::string& table) {
  const std::string probe = fmt::format("SELECT _rowid_ FROM {} LIMIT 0", table);
  if (sqlite3_exec(database.handle(), probe.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return 0;
  }
  Statement root = database.prepare(
      "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE "
      "AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden)");
  return root.bind(table).next_row() ? root.integer(0) : 0;
}

}  // namespace

TableScan::TableScan(const Database& database, std::string table,
                     const std::vector<std::string_view>& columns)
    : database_(&database),
      table_(std::move(table)),
      stride_(columns.size() + 1),
      root_page_(plain_table_root(database, table_)) {
  find_columns(columns);
  count_rows();
}

void TableScan::find_columns(const std::vector<std::string_view>& columns) {
  // The place of a column that stands for the row id holds NULL.
  Statement column = database_->prepare(
      "SELECT cid, pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') "
      "FROM pragma_table_xinfo(?1) WHERE name = ?2 COLLATE NOCASE");
  std::vector<std::string> expressions(columns.size(), "NULL");
  for (size_t cell = 0; cell < columns.size(); ++cell) {
    if (!column.bind(table_, columns[cell]).next_row()) {
      has_all_columns_ = false;
      continue;
    }
    expressions[cell] = fmt::format("[{}]", columns[cell]);
    const auto position = static_cast<size_t>(column.integer(0));
    if (position >= targets_.size()) targets_.resize(position + 1, columns.size());
    targets_[position] = cell;
    if (column.integer(1) != 0) key_target_ = cell;
  }
  select_ = fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), table_);
}

// Counting reads every page, so it is kept for row ids that lie far apart.
void TableScan::count_rows() {
  constexpr uint64_t kSmallestRowBytes = 8;
  const auto select = [&](std::string_view figure) -> uint64_t {
    return database_->query_integer(fmt::format("SELECT {} FROM {}", figure, table_));
  };
  const uint64_t file_bytes =
      database_->query_integer("PRAGMA page_count") * database_->query_integer("PRAGMA page_size");
  const uint64_t spread =
      root_page_ == 0 ? file_bytes : select("max(_rowid_)") - select("min(_rowid_)");
  most_rows_ = spread < file_bytes / kSmallestRowBytes ? spread + 1 : select("count(*)");
}

void TableScan::copy_row(const Statement& row, int64_t* cells) const {
  for (int column = 0; column + 1 < static_cast<int>(stride_); ++column) {
    cells[column] = row.is_null(column) ? kNullCell : row.integer(column);
  }
}

void TableScan::for_each_block(const VisitBlock& visit) const {
  if (root_page_ != 0) {
    decode_pages(visit);
    return;
  }
  std::vector<int64_t> cells(stride_);
  for (Statement rows = database_->prepare(select_); rows.next_row();) {
    copy_row(rows, cells.data());
    visit(cells);
  }
}

// Another thread decodes the next block while the caller has this one.
void TableScan::decode_pages(const VisitBlock& visit) const {
  constexpr size_t kCellsPerBlock = 100'000;
  const RowDecoder decoder(targets_);
  Statement row_by_id = database_->prepare(select_ + " WHERE _rowid_ = ?");
  LeafPages pages(*database_, root_page_);
  std::optional<int64_t> last_row_id;
  const auto decode_row = [&](size_t row, int64_t* cells) {
    int64_t row_id = 0;
    if (!decoder.decode(pages.row(row), pages.page(), row_id, cells)) {
      if (!row_by_id.bind(row_id).next_row()) pages.throw_malformed();
      copy_row(row_by_id, cells);
    }
    if (key_target_) cells[*key_target_] = row_id;
    if (last_row_id >= row_id) pages.throw_malformed();
    last_row_id = row_id;
  };
  const auto decode_block = [&](std::vector<int64_t>& block) {
    size_t used = 0;
    while (used < kCellsPerBlock && pages.next()) {
      block.resize(std::max(block.size(), used + pages.row_count() * stride_), kNullCell);
      for (size_t row = 0; row < pages.row_count(); ++row, used += stride_) {
        decode_row(row, &block[used]);
      }
    }
    return used;
  };

  std::vector<int64_t> current;
  std::vector<int64_t> next;
  size_t used = decode_block(current);
  while (used >= kCellsPerBlock) {
    // Where no thread can be started, it runs in get().
    auto decoding =
        std::async(std::launch::async | std::launch::deferred, decode_block, std::ref(next));
    visit({current.data(), used});
    used = decoding.get();
    current.swap(next);
  }
  visit({current.data(), used});
}

}  // namespace stepscope
