#include "model/link.h"

#include <algorithm>
#include <limits>

namespace stepscope {
namespace {

void remove_repeated_inner_calls(Trace& trace) {
  std::vector<Call> latest_by_thread(trace.threads.size());
  std::erase_if(trace.calls, [&](const Call& call) {
    Call& outer = latest_by_thread[call.thread];
    const bool repeats = call.correlation_id > 0 && call.correlation_id == outer.correlation_id &&
                         call.end_ns <= outer.end_ns && call.kind == outer.kind;
    if (!repeats && call.end_ns >= outer.end_ns) outer = call;
    return repeats;
  });
}

// One process's calls, ordered by correlation id and then by start.
class CallsByCorrelation {
 public:
  explicit CallsByCorrelation(const std::vector<Call>& calls) : calls_(&calls) {}

  void add(Index call) { order_.push_back(call); }

  void sort() {
    const auto before = [&](Index a, Index b) { return id_of(a) < id_of(b); };
    if (!std::ranges::is_sorted(order_, before)) std::ranges::stable_sort(order_, before);
  }

  // Ids can wrap or restart, so of several calls with one id, take the last to begin by `time_ns`.
  Index find(int64_t correlation_id, int64_t time_ns) {
    seek(correlation_id);
    Index found = kNoIndex;
    for (size_t at = cursor_; at < order_.size() && id_of(order_[at]) == correlation_id; ++at) {
      const Call& call = (*calls_)[order_[at]];
      if (found != kNoIndex && call.start_ns > time_ns) break;
      if (found == kNoIndex || call.start_ns >= (*calls_)[found].end_ns) found = order_[at];
    }
    return found;
  }

 private:
  int64_t id_of(Index call) const { return (*calls_)[call].correlation_id; }

  // Look-ups come nearly in order, so try the neighbourhood of the last one first.
  void seek(int64_t correlation_id) {
    constexpr size_t kNearby = 16;
    auto first = order_.begin();
    auto last = order_.end();
    if (cursor_ > 0 && id_of(order_[cursor_ - 1]) < correlation_id) {
      first += static_cast<std::ptrdiff_t>(cursor_);
      if (cursor_ + kNearby < order_.size() && id_of(first[kNearby]) >= correlation_id) {
        last = first + kNearby;
      }
    }
    cursor_ = std::partition_point(first, last,
                                   [&](Index call) { return id_of(call) < correlation_id; }) -
              order_.begin();
  }

  const std::vector<Call>* calls_;
  std::vector<Index> order_;
  size_t cursor_ = 0;
};

// The last call of `thread` to begin by the middle of the span, if it is still running then.
template <typename Event>
Index call_around(const std::vector<Call>& calls, const Event& event) {
  constexpr size_t kMostCallsOfOtherThreads = 100'000;
  const int64_t middle_ns = event.start_ns + (event.end_ns - event.start_ns) / 2;
  size_t at = std::ranges::upper_bound(calls, middle_ns, {}, &Call::start_ns) - calls.begin();
  for (size_t passed = 0; at > 0 && passed < kMostCallsOfOtherThreads; ++passed) {
    const Call& call = calls[--at];
    if (call.thread == event.thread) return call.end_ns >= middle_ns ? at : kNoIndex;
  }
  return kNoIndex;
}

}  // namespace

void link_to_calls(Trace& trace) {
  remove_repeated_inner_calls(trace);
  std::map<int64_t, CallsByCorrelation> by_pid;
  const auto calls_of = [&](int64_t pid) {
    return &by_pid.try_emplace(pid, trace.calls).first->second;
  };
  std::vector<CallsByCorrelation*> by_thread;
  std::vector<CallsByCorrelation*> by_stream;
  for (const Thread& thread : trace.threads) by_thread.push_back(calls_of(thread.pid));
  for (const Stream& stream : trace.streams) by_stream.push_back(calls_of(stream.pid));

  for (Index index = 0; index < trace.calls.size(); ++index) {
    const Call& call = trace.calls[index];
    if (call.correlation_id != kNoCorrelation) by_thread[call.thread]->add(index);
  }
  for (auto& [pid, calls] : by_pid) calls.sort();

  for (GpuWork& item : trace.work) {
    item.call = by_stream[item.stream]->find(item.correlation_id, item.start_ns);
  }
  for (Overhead& overhead : trace.overheads) {
    overhead.call = by_thread[overhead.thread]->find(overhead.correlation_id, overhead.end_ns);
    if (overhead.call == kNoIndex) overhead.call = call_around(trace.calls, overhead);
  }
  for (Stall& stall : trace.stalls) stall.call = call_around(trace.calls, stall);
}

TraceStart::TraceStart(const Trace& trace) : trace_(&trace) {
  constexpr int64_t kNoCalls = std::numeric_limits<int64_t>::max();
  std::vector<int64_t> first_by_thread(trace.threads.size(), kNoCalls);
  for (const Call& call : trace.calls) {
    int64_t& first = first_by_thread[call.thread];
    if (call.correlation_id > 0) first = std::min(first, call.correlation_id);
  }
  for (Index thread = 0; thread < first_by_thread.size(); ++thread) {
    if (first_by_thread[thread] == kNoCalls) continue;
    int64_t& first =
        first_correlation_by_pid_.try_emplace(trace.threads[thread].pid, kNoCalls).first->second;
    first = std::min(first, first_by_thread[thread]);
  }
}

bool TraceStart::precedes(const GpuWork& item) const {
  if (item.call != kNoIndex || item.correlation_id <= 0) return false;
  const auto first = first_correlation_by_pid_.find(trace_->pid_of(item));
  return first != first_correlation_by_pid_.end() && item.correlation_id < first->second;
}

}  // namespace stepscope
