#include "origin/origins.h"

#include <link.h>
#include <pthread.h>
#include <algorithm>

#include "contract/job.h"
#include "guest.h"
#include "origin/garbage_watch.h"
#include "origin/products.h"

namespace stepscope::collector {

thread_local Origins::LaunchingThread* Origins::own_thread = nullptr;

Origins::Origins(SpoolWriter& writer, void (*on_new_node)(uint64_t))
    : writer_(writer), on_new_node_(on_new_node) {
  own_thread = nullptr;  // It may be a parent process's.
  std::string problem;
  if (const std::optional<Python> python = Python::find(problem)) python_.emplace(*python, book_);
  has_interpreter_ = !problem.empty();
  note_problem("no-python-stacks", "Calls have no Python lines", problem);
  if (python_ && python_->is_running()) watch_garbage_collections();
}

[[gnu::noinline]] void Origins::note_problem(std::string_view id, std::string_view lack,
                                             const std::string& cause) {
  if (!cause.empty())
    writer_.add_note(id, std::string(lack) + ": " + cause + ".", 1, /*records_lost=*/false);
}

void Origins::watch_libraries() {
  uint64_t loaded = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* count) {
        *static_cast<uint64_t*>(count) = object->dlpi_adds;
        return 1;
      },
      &loaded);
  if (libraries_loaded_.exchange(loaded) == loaded) return;
  watch_matrix_products();
  if (has_seen_torch_) return;
  std::string problem;
  std::optional<Autograd> autograd = Autograd::find(on_new_node_, problem);
  has_seen_torch_ = autograd || !problem.empty();
  note_problem("no-backward-lines", "Backward kernels have no forward lines", problem);
  const std::lock_guard guard(lock_);
  autograd_ = std::move(autograd);
}

uint32_t Origins::current_locked(bool is_launch, uintptr_t python_state) {
  spool::Origin origin{};
  if (const auto forward = autograd_ ? autograd_->forward_frame_of_running_node() : std::nullopt) {
    origin.forward_frame = *forward;
    origin.flags = spool::Origin::kIsBackward;
  }
  if (python_state != 0 && !python_->has_given_up()) {
    origin.frame = python_->own_frame(python_state);
    if (python_->has_given_up())
      note_problem("no-python-stacks", "Calls have no Python lines", "its frames cannot be read");
  } else if (origin.flags == 0 && !has_interpreter_ && !(python_ && python_->is_running())) {
    origin.frame = native_.own_frame();
  }
  add_current_product(is_launch, origin);
  return book_.id_of(origin);
}

uint32_t Origins::current(bool is_launch) {
  const std::lock_guard guard(lock_);
  return current_locked(is_launch, python_ ? python_->own_state() : 0);
}

void Origins::note_autograd_node(uint64_t number) {
  const std::lock_guard guard(lock_);
  if (!autograd_) return;
  const uintptr_t state = python_ ? python_->own_state() : 0;
  const uint32_t frame = state != 0 ? python_->own_frame(state) : python_ ? 0 : native_.own_frame();
  autograd_->remember(number, frame);
}

[[gnu::flatten]] uint32_t Origins::enter_call(uint32_t correlation_id, bool is_launch) {
  // A call of the runtime makes calls of the driver, under the same id.
  thread_local spool::CallOrigin last{};
  note_call_edge();
  if (own_thread != nullptr) own_thread->is_in_call.store(true, std::memory_order_relaxed);
  if (correlation_id == last.correlation_id) return last.origin;
  {
    const std::lock_guard guard(lock_);
    const uintptr_t state = python_ ? python_->own_state() : 0;
    last = {correlation_id, current_locked(is_launch, state)};
    if (own_thread != nullptr && own_thread->tid != current_thread_id()) own_thread = nullptr;
    if (own_thread == nullptr && state != 0 && is_launch) {
      auto* unused = std::ranges::find(threads_, 0U, &LaunchingThread::tid);
      if (unused != threads_.end()) own_thread = unused;
    }
    if (own_thread != nullptr) {
      own_thread->tid = current_thread_id();
      own_thread->pthread = pthread_self();
      own_thread->python_state = state;
      own_thread->is_in_call.store(true, std::memory_order_relaxed);
    }
  }
  if (last.origin != 0) writer_.try_add(last);
  return last.origin;
}

// A locked instruction right after a launch waits for the driver's writes to reach the GPU. Only a
// change matters here, so threads may overwrite each other's counts.
void Origins::note_call_edge() {
  call_edges_.store(call_edges_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void Origins::leave_call() {
  note_call_edge();
  if (own_thread != nullptr) own_thread->is_in_call.store(false, std::memory_order_relaxed);
}

int64_t Origins::sample_idle_threads() {
  constexpr int64_t kShortestPeriodNs = 2 * kMillisecond;
  constexpr int64_t kLongestPeriodNs = 50 * kMillisecond;
  constexpr int64_t kSamplesInAGap = 20;
  const int64_t now_ns = job::now_ns();
  const int64_t from_ns = std::exchange(sampled_at_ns_, now_ns);
  const uint64_t edges = call_edges_.load(std::memory_order_relaxed);
  // After a pause in tracing, nothing is known of the time since the last look.
  if (std::exchange(sampled_call_edges_, edges) != edges ||
      now_ns - from_ns > 2 * kLongestPeriodNs) {
    idle_since_ns_ = now_ns;
    return kShortestPeriodNs;
  }
  const std::lock_guard guard(lock_);
  for (LaunchingThread& thread : threads_) {
    if (thread.tid == 0 || thread.is_in_call) continue;
    const std::optional<uint32_t> frame =
        python_->frame_of_other(thread.python_state, thread.pthread);
    if (frame.value_or(0) == 0) {
      if (syscall(SYS_tgkill, getpid(), thread.tid, 0) != 0) thread.tid = 0;  // It has ended.
      continue;
    }
    writer_.try_add(spool::HostSample{from_ns, now_ns, thread.tid,
                                      book_.id_of(spool::Origin{.frame = *frame})});
  }
  return std::clamp((now_ns - idle_since_ns_) / kSamplesInAGap, kShortestPeriodNs,
                    kLongestPeriodNs);
}

}  // namespace stepscope::collector
