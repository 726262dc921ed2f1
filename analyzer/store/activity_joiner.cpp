#include "store/activity_joiner.h"

#include <algorithm>
#include <tuple>

#include "model/link.h"
#include "model/sort_events.h"

namespace stepscope {
namespace {

constexpr size_t kEventsPerRound = 100'000;

bool may_have_work(const Call& call) {
  return call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch ||
         call.kind == CallKind::kCopy || call.kind == CallKind::kMemset;
}

template <typename Row>
void copy_new_rows(const InternTable<Row>& from, InternTable<Row>& to) {
  while (to.size() < from.size()) to.intern(from[to.size()]);
}

template <typename Event>
void append_all(const std::vector<Event>& from, std::vector<Event>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

void ActivityJoiner::add(const Trace& piece, const Progress& progress) {
  copy_new_rows(piece.threads, round_.threads);
  copy_new_rows(piece.streams, round_.streams);
  append_all(piece.calls, round_.calls);
  append_all(piece.work, round_.work);
  if (round_.calls.size() + round_.work.size() - waiting_work_ >= kEventsPerRound) {
    write_round(/*hold_singles=*/true, progress);
  }
}

void ActivityJoiner::finish() {
  write_round(/*hold_singles=*/false, {});
}

void ActivityJoiner::write_round(bool hold_singles, const Progress& progress) {
  append_all(waiting_calls_, round_.calls);
  append_all(graph_launches_, round_.calls);
  sort_outer_first(round_.calls);
  link_to_calls(round_);

  std::vector<bool> skipped = calls_among(graph_launches_);
  std::vector<GpuWork> held_work;
  if (hold_singles) {
    held_work = take_work_without_call();
    skipped = hold_calls(skipped);
  }
  writer_->write_activity(round_.calls, round_.work, skipped, progress);
  round_.calls.clear();
  round_.work.assign(held_work.begin(), held_work.end());
  waiting_work_ = held_work.size();
}

// Marks the round's calls that are in `wanted`. Both are sorted by start.
std::vector<bool> ActivityJoiner::calls_among(const std::vector<Call>& wanted) const {
  const auto identity = [](const Call& call) {
    return std::tuple(call.end_ns, call.correlation_id, call.name, call.thread, call.kind);
  };
  std::vector<bool> marked(round_.calls.size());
  for (const Call& call : wanted) {
    size_t at = std::ranges::lower_bound(round_.calls, call.start_ns, {}, &Call::start_ns) -
                round_.calls.begin();
    for (; at < round_.calls.size() && round_.calls[at].start_ns == call.start_ns; ++at) {
      if (marked[at] || identity(round_.calls[at]) != identity(call)) continue;
      marked[at] = true;
      break;
    }
  }
  return marked;
}

std::vector<GpuWork> ActivityJoiner::take_work_without_call() {
  const auto can_go = [](const GpuWork& item) {
    return item.call != kNoIndex || item.correlation_id == kNoCorrelation;
  };
  const auto held =
      std::stable_partition(round_.work.begin() + waiting_work_, round_.work.end(), can_go);
  std::vector<GpuWork> taken(held, round_.work.end());
  round_.work.erase(held, round_.work.end());
  return taken;
}

// Chooses the calls that the next round sees again. Returns those that need no row of their own
// now.
std::vector<bool> ActivityJoiner::hold_calls(const std::vector<bool>& written) {
  const std::vector<bool> has_waited = calls_among(waiting_calls_);
  std::vector<bool> has_work(round_.calls.size());
  for (const GpuWork& item : round_.work) {
    if (item.call != kNoIndex) has_work[item.call] = true;
  }
  waiting_calls_.clear();
  graph_launches_.clear();
  std::vector<bool> skipped = written;
  for (size_t index = 0; index < round_.calls.size(); ++index) {
    const Call& call = round_.calls[index];
    if (has_work[index]) {
      if (call.kind == CallKind::kGraphLaunch) graph_launches_.push_back(call);
    } else if (may_have_work(call) && !written[index] && !has_waited[index]) {
      waiting_calls_.push_back(call);
      skipped[index] = true;
    }
  }
  return skipped;
}

}  // namespace stepscope
