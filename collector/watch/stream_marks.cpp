// The part of Streams that records marks, and looks which of them the GPU has reached.

#include <algorithm>
#include <bitset>
#include <utility>

#include "guest.h"
#include "watch/streams.h"

namespace stepscope::collector {

bool Streams::Marks::may_add(int64_t now_ns) {
  const int64_t from_ns = std::max(paid_until_ns.load(), now_ns - burst * period_ns);
  if (from_ns > now_ns) return false;
  paid_until_ns = from_ns + period_ns;
  return true;
}

bool Streams::add_mark(Marks& marks, Stream& stream, int64_t now_ns) {
  const Use use(*this);
  CUstream handle = stream.handle;
  if (!use || handle == nullptr) return false;
  const size_t place = marks.next++ % kMarks;
  auto free = MarkState::kFree;
  if (!marks.states[place].compare_exchange_strong(free, MarkState::kTaken)) return false;
  Mark& mark = marks.all[place];
  CUcontext context = stream.context;
  const InContext within(driver_, context);
  if (mark.event != nullptr && mark.context != context)
    driver_.destroy_event(std::exchange(mark.event, nullptr));
  if (mark.event == nullptr)
    driver_.create_event(&mark.event, marks.are_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  mark.context = context;
  mark.unreached_at_ns = monotonic_ns();  // Making the event may have taken a while.
  const bool is_recorded =
      mark.event != nullptr && driver_.record_event(mark.event, handle) == CUDA_SUCCESS;
  if (is_recorded) {
    mark.stream = number_of(&stream);
    mark.position = ring_.add({.time_ns = now_ns,
                               .kind = marks.are_timed ? ring::Kind::kStepMark : ring::Kind::kMark,
                               .stream = mark.stream});
    stream.marked_until = mark.position + 1;
  }
  marks.states[place] = is_recorded ? MarkState::kPending : MarkState::kFree;
  return is_recorded;
}

void Streams::mark_before_work(Stream& stream, int64_t now_ns, bool is_wanted) {
  if (stream.owes_step_mark && stream.owes_step_mark.exchange(false)) add_step_mark(stream, now_ns);
  if (!is_wanted && !stream.is_mark_due() && now_ns < stream.marked_at_ns + kNsBetweenMarks) return;
  poll_if_none_for(kLaunchersPollPeriodNs, now_ns);
  stream.mark_due_from = ring_.next_position() + events_between_marks_;
  stream.marked_at_ns = now_ns;
  if (std::max(stream.marked_until.load(), stream.done_until.load()) < stream.work_until &&
      plain_marks_.may_add(now_ns))
    add_mark(plain_marks_, stream, now_ns);
}

// Pauses are left out, or a job that had waited would be marked densely just when it got busy.
void Streams::follow_pace(int64_t now_ns) {
  const uint64_t position = ring_.next_position();
  const uint64_t events = position - std::exchange(pace_.position, position);
  const int64_t span_ns = now_ns - std::exchange(pace_.seen_at_ns, now_ns);
  const auto has_work = [](const Stream& stream) {
    return stream.handle != nullptr && stream.done_until < stream.work_until;
  };
  if (span_ns == now_ns || (events == 0 && std::ranges::none_of(used(), has_work))) return;
  pace_.events += events;
  pace_.busy_ns += span_ns;
  if (pace_.busy_ns < kSecond) return;
  events_between_marks_ = std::clamp(
      std::exchange(pace_.events, 0) * kUsualWorkBetweenMarksNs / std::exchange(pace_.busy_ns, 0),
      kFewestEventsBetweenMarks, kMostEventsBetweenMarks);
}

// An event in the legacy stream makes every blocking stream wait for all the others. That is news
// to them only if one of them has had work since.
bool Streams::would_mark_order_others(const Stream& stream) {
  return stream.handle == CU_STREAM_LEGACY && std::ranges::any_of(used(), [&](const Stream& other) {
           return other.handle != nullptr && other.context == stream.context &&
                  other.waits_for_legacy && other.work_until > stream.work_until;
         });
}

bool Streams::add_step_mark(Stream& stream, int64_t now_ns) {
  const uint64_t work_until = stream.work_until;
  if (!step_marks_.may_add(now_ns) || !add_mark(step_marks_, stream, now_ns)) return false;
  stream.timed_until = work_until;
  return true;
}

void Streams::mark_step(int64_t now_ns) {
  bool is_complete = true;
  for (Stream& stream : used()) {
    CUstream handle = stream.handle;
    const uint64_t work_until = stream.work_until;
    if (handle == nullptr || stream.done_until >= work_until || stream.timed_until >= work_until ||
        would_mark_order_others(stream))
      continue;
    if (handle == CU_STREAM_PER_THREAD && stream.tid != current_thread_id()) {
      stream.owes_step_mark = true;  // Only its own thread can record one.
    } else if (!add_step_mark(stream, now_ns)) {
      is_complete = false;
    }
  }
  if (!is_complete) ring_.add({.time_ns = now_ns, .kind = ring::Kind::kStepMarkLeftOut});
}

// The GPU gives only the time between two events. A mark is reached after we last saw that it was
// not, and before we see that it is, which ties those times to the host's clock.
int64_t Streams::time_reached_ns(Mark& mark) {
  Reference& reference = references_[mark.context];
  int64_t reached_ns = mark.unreached_at_ns;
  float elapsed_ms = 0;
  if (reference.event != nullptr &&
      driver_.elapsed_ms(&elapsed_ms, reference.event, mark.event) == CUDA_SUCCESS) {
    const auto elapsed_ns = static_cast<int64_t>(double{elapsed_ms} * kMillisecond);
    reached_ns = std::max(reached_ns, std::min(reference.reached_ns + elapsed_ns, monotonic_ns()));
  }
  std::swap(reference.event, mark.event);
  return reference.reached_ns = reached_ns;
}

bool Streams::poll(Marks& marks) {
  std::bitset<ring::kStreams> is_behind;
  bool has_reached_any = false;
  const size_t oldest = marks.next;
  for (size_t age = 0; age < kMarks; ++age) {
    const size_t place = (oldest + age) % kMarks;
    Mark& mark = marks.all[place];
    if (marks.states[place] != MarkState::kPending || is_behind[mark.stream]) continue;
    if (exclusions_ != 0) break;
    // A sync has told us already, and a query takes microseconds.
    if (!marks.are_timed && streams_[mark.stream].done_until > mark.position) {
      marks.states[place] = MarkState::kFree;
      continue;
    }
    const InContext within(driver_, mark.context);
    const int64_t asked_at_ns = monotonic_ns();
    if (driver_.query_event(mark.event) != CUDA_SUCCESS) {
      mark.unreached_at_ns = asked_at_ns;
      is_behind[mark.stream] = true;
      continue;
    }
    note_done(streams_[mark.stream], mark.position, ring::Kind::kMarkReached,
              marks.are_timed ? time_reached_ns(mark) : monotonic_ns());
    marks.states[place] = MarkState::kFree;
    has_reached_any = true;
  }
  return has_reached_any;
}

bool Streams::poll() {
  const std::unique_lock guard(polling_, std::try_to_lock);
  const Use use(*this);
  if (!guard || !use) return false;
  follow_pace(monotonic_ns());
  const bool has_reached_step = poll(step_marks_);
  return poll(plain_marks_) || has_reached_step;
}

void Streams::poll_if_none_for(int64_t pause_ns, int64_t now_ns) {
  if (now_ns - polled_at_ns_ < pause_ns) return;
  polled_at_ns_ = now_ns;
  poll();
}

}  // namespace stepscope::collector
