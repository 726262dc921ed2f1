#include "watch/folder/step_file.h"

namespace stepscope {
namespace {

static_assert(sizeof(WatchedStep) == 24);
constexpr int64_t kRowsOfOneStep = 1'000'000;
constexpr int64_t kShortestLateRowNs = 100'000'000;

bool can_join(const WatchedStep& row, const WatchedStep& next) {
  return row.total_ns < kShortestLateRowNs && next.total_ns < kShortestLateRowNs &&
         row.flags == next.flags && (next.flags & WatchedStep::kBeginsLoop) == 0 &&
         row.steps + next.steps <= UINT16_MAX;
}

bool is_possible(const WatchedStep& row) {
  constexpr int64_t kLongestStepNs = int64_t{366} * 86'400 * 1'000'000'000;
  return row.steps > 0 && row.total_ns >= 0 && row.total_ns < kLongestStepNs && row.end_unix_ns > 0;
}

}  // namespace

void StepFileWriter::add(const WatchedStep& step) {
  WatchedStep* const row = rows_.last_unwritten();
  if (rows_.rows_written() < kRowsOfOneStep || row == nullptr || !can_join(*row, step))
    return rows_.add(step);
  row->end_unix_ns = step.end_unix_ns;
  row->total_ns += step.total_ns;
  row->launches += step.launches;
  row->steps += step.steps;
}

std::vector<WatchedStep> read_step_file(const std::filesystem::path& file, Quality& quality) {
  return read_rows(file, is_possible, quality);
}

}  // namespace stepscope
