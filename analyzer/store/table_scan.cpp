#include "store/table_scan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

namespace stepscope {
namespace {

constexpr size_t kCellsPerBlock = 200'000;
constexpr size_t kMostScanThreads = 4;
constexpr uint64_t kSmallestRowBytes = 8;

// A connection of its own, which decodes one block at a time. Rows leave SQLite as the arguments
// of an aggregate function, which saves a return from its interpreter for every row.
class BlockDecoder {
 public:
  BlockDecoder(const Database& original, const std::string& query)
      : database_(sqlite3_db_filename(original.handle(), "main"), Database::Mode::kImmutable,
                  original.name()),
        query_(prepare_with_sink(query)) {}

  void start(int64_t first_row_id, int64_t last_row_id, std::launch policy) {
    if (sqlite3_bind_parameter_count(query_.handle()) > 0) query_.bind(first_row_id, last_row_id);
    used_ = 0;
    decoding_ = std::async(policy, [this] { query_.next_row(); });
  }

  // Trades the decoded block for the room in `cells`, and returns how much of it is filled.
  size_t take(std::vector<int64_t>& cells) {
    decoding_.get();
    cells.swap(cells_);
    return used_;
  }

 private:
  Statement prepare_with_sink(const std::string& query) {
    const auto finish = [](sqlite3_context*) {};
    if (sqlite3_create_function(database_.handle(), "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                this, nullptr, take_row, finish) != SQLITE_OK) {
      database_.throw_last_error();
    }
    // Each page is read once, so a larger cache would only push the block out of the CPU's.
    database_.execute("PRAGMA cache_size = 16");
    return database_.prepare(query);
  }

  static void take_row(sqlite3_context* context, int count, sqlite3_value** values) {
    auto& self = *static_cast<BlockDecoder*>(sqlite3_user_data(context));
    try {
      if (self.used_ + count > self.cells_.size()) self.cells_.resize(2 * self.used_ + count);
    } catch (const std::bad_alloc&) {
      sqlite3_result_error_nomem(context);
      return;
    }
    int64_t* cells = &self.cells_[self.used_];
    self.used_ += count;
    for (int at = 0; at < count; ++at) {
      const int64_t cell = sqlite3_value_int64(values[at]);
      cells[at] = cell == 0 && sqlite3_value_type(values[at]) == SQLITE_NULL ? kNullCell : cell;
    }
  }

  Database database_;
  Statement query_;
  std::vector<int64_t> cells_;
  size_t used_ = 0;
  std::future<void> decoding_;  // Last, so that its thread ends before the rest goes.
};

bool table_has_row_ids(const Database& database, const std::string& table) {
  const std::string probe = fmt::format("SELECT rowid FROM {} LIMIT 0", table);
  return sqlite3_exec(database.handle(), probe.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

}  // namespace

TableScan::TableScan(const Database& database, std::string table, std::vector<std::string> columns)
    : database_(&database),
      table_(std::move(table)),
      columns_(std::move(columns)),
      has_row_ids_(table_has_row_ids(database, table_)) {
  const auto select = [&](std::string_view figure) {
    return database.query_integer(fmt::format("SELECT {} FROM {}", figure, table_));
  };
  if (has_row_ids_) {
    first_row_id_ = select("min(rowid)");
    last_row_id_ = select("max(rowid)");
  }
  // Counting reads every page, so it is kept for row ids that lie far apart.
  const uint64_t spread = static_cast<uint64_t>(last_row_id_) - first_row_id_;
  const uint64_t file_bytes =
      database.query_integer("PRAGMA page_count") * database.query_integer("PRAGMA page_size");
  const bool dense = has_row_ids_ && spread < file_bytes / kSmallestRowBytes;
  most_rows_ = dense ? spread + 1 : select("count(*)");
}

void TableScan::for_each_block(const VisitBlock& visit) const {
  const size_t blocks = has_row_ids_ ? most_rows_ * columns_.size() / kCellsPerBlock + 1 : 1;
  const uint64_t ids_per_block = (static_cast<uint64_t>(last_row_id_) - first_row_id_) / blocks;
  const std::string query =
      fmt::format("SELECT take_row({}) FROM {} NOT INDEXED {}", fmt::join(columns_, ", "), table_,
                  blocks > 1 ? "WHERE rowid BETWEEN ? AND ?" : "");
  const size_t threads = std::clamp<size_t>(std::thread::hardware_concurrency(), 1,
                                            std::min(kMostScanThreads, blocks));

  std::deque<BlockDecoder> decoders;
  const auto start = [&](size_t block) {
    const uint64_t first = first_row_id_ + block * ids_per_block;
    const uint64_t last = block + 1 == blocks ? last_row_id_ : first + ids_per_block - 1;
    decoders[block % threads].start(first, last,
                                    blocks > 1 ? std::launch::async : std::launch::deferred);
  };
  for (size_t block = 0; block < threads; ++block) {
    decoders.emplace_back(*database_, query);
    start(block);
  }
  std::vector<int64_t> cells;
  for (size_t block = 0; block < blocks; ++block) {
    const size_t used = decoders[block % threads].take(cells);
    if (block + threads < blocks) start(block + threads);
    visit({cells.data(), used}, static_cast<double>(block + 1) / blocks);
  }
}

}  // namespace stepscope
