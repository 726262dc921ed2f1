#include "session.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <new>
#include <thread>
#include <utility>

#include "cupti/devices.h"
#include "cupti/redirect.h"
#include "device_graphs.h"
#include "guest.h"
#include "on_request.h"
#include "spool/spool_folder.h"

namespace stepscope::collector {
namespace {

std::mutex start_lock;
bool start_was_tried = false;
bool is_forked_child = false;

constexpr const char* kOtherProfiler = "another profiler was using CUPTI";
constexpr const char* kWindowHeldUp = "a long CUDA call held up the window";
constexpr const char* kDiskCap = "the disk cap was reached";

// For the host's threads. A handler that calls exit() would wait for the pacer, and that for us.
struct LockWithoutSignals {
  explicit LockWithoutSignals(std::recursive_mutex& lock) : guard(lock) {}

  SignalsBlocked blocked;
  std::lock_guard<std::recursive_mutex> guard;
};

spool::Process describe_process(const job::Environment& environment, int64_t job_start_ns) {
  const job::Rank rank = job::read_rank(environment);
  return {job_start_ns, job::now_ns(), getpid(), rank.rank, rank.world_size};
}

template <Session::Ending kStage>
void finish_current_session() {
  if (Session* session = Session::current()) session->finish(kStage);
}

void finish_with_python() {
  const auto is_running = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
  const auto at_exit = reinterpret_cast<int (*)(void (*)())>(dlsym(RTLD_DEFAULT, "Py_AtExit"));
  if (is_running != nullptr && at_exit != nullptr && is_running() != 0) {
    at_exit(finish_current_session<Session::Ending::kInterpreter>);
  }
}

}  // namespace

std::atomic<Session*> Session::current_session = nullptr;

Session::Session(const job::Environment& environment, job::Options options, int64_t job_start_ns)
    : options_(std::move(options)),
      folder_(join_spool_folder(environment, options_)),
      process_(describe_process(environment, job_start_ns)),
      schedule_(options_, job_start_ns),
      writer_(folder_, process_),
      stalls_(writer_, options_.stacks),
      window_(schedule_.window_at(job::now_ns())),
      clock_offset_ns_(job::now_ns() - monotonic_ns()) {
  if (const std::string launch = job::read_launch_id(environment); !launch.empty())
    writer_.describe(spool::Setting{}, {"launch_id", launch});
  if (const char* reason = schedule_.reason_to_pause(job::now_ns())) {
    mark_tracing(job_start_ns, reason);
  }
}

Session* Session::start_once(bool for_cuda, const char* spool_folder) {
  const std::lock_guard guard(start_lock);
  if (is_forked_child && !for_cuda) return current();
  if (std::exchange(start_was_tried, true)) return current();
  if (!is_forked_child) pthread_atfork(nullptr, nullptr, forget_after_fork);
  try {
    auto environment = job::Environment::of_this_process();
    if (spool_folder != nullptr) environment.set(job::kSpoolVariable, spool_folder);
    const auto identity = job::Identity::parse(environment[job::kIdentityVariable]);
    auto* session = new Session(environment, job::read_options(environment),
                                identity ? identity->start_ns : job::now_ns());
    session->writer_.start();
    start_thread("stepscope-pace", [session] { session->pace(); });
    current_session = session;
    finish_with_python();
    if (environment[job::kSpoolVariable].empty()) on_exit(describe_exit, nullptr);
  } catch (const std::exception& failure) {
    warn("not recording: ", failure.what());
  }
  return current();
}

// Only without `stepscope record`, which knows the status of the whole job.
void Session::describe_exit(int status, void*) {
  Session* session = current();
  if (session == nullptr || status == 0) return;
  guarded([&] {
    session->writer_.describe(spool::Setting{}, {"exit_status", std::to_string(status & 0xff)});
  });
}

// The child has none of our threads, and CUPTI hangs in it. If its parent had not started CUDA, it
// may do so itself, and then gets a session of its own.
void Session::forget_after_fork() {
  if (Session* parents = current_session.exchange(nullptr)) parents->writer_.close_after_fork();
  Watch::forget_after_fork();
  new (&start_lock) std::mutex;
  start_was_tried = false;
  is_forked_child = true;
  forget_thread_id_after_fork();
}

void Session::attach_cuda(bool within_init) {
  const std::lock_guard guard(control_);
  if (std::exchange(cuda_attached_, true)) return;
  // Programs set it themselves, at any time before they start CUDA.
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"))
    writer_.describe(spool::Setting{}, {"visible_devices", visible});
  if (options_.is_watched) start_watch();
  monitor_gpus();
  try {
    share_.emplace(writer_, options_, on_call, within_init);
  } catch (const std::runtime_error& failure) {
    give_up_on_cuda(failure.what());
    return;
  }
  if (options_.origins) origins_.emplace(writer_, on_autograd_node).watch_libraries();
  details_.emplace(share_->cupti(), writer_, origins_ ? &*origins_ : nullptr,
                   within_init && !options_.is_watched);
  cupti_ = &share_->cupti();
  if (origins_) start_thread("stepscope-look", [this] { sample_host(); });
  cuda_usable_ = true;
  reconsider_locked();
  if (!cuda_usable_) return;
  describe_cuda();
  if (!watch_other_clients(share_->cupti().api.library, on_other_client)) {
    warn("another profiler cannot be run in this process while it is being recorded");
  }
  if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    redirect_import(driver, "sched_yield", reinterpret_cast<void*>(&yield_in_driver));
  }
  // After CUPTI has set its own handlers, so that ours runs before them.
  std::atexit(finish_current_session<Ending::kCuda>);
}

void Session::start_watch() {
  try {
    captures_.emplace(Watch::start(folder_, process_, writer_), writer_, process_.job_start_ns,
                      [this](bool is_wanted) {
                        schedule_.set_capturing(is_wanted);
                        reconsider_locked();
                        return is_recording();
                      });
  } catch (const std::runtime_error& failure) {
    warn("not watching: ", failure.what());
  }
}

void Session::monitor_gpus() {
  using enum GpuMonitor::Pace;
  const auto is_tracing = [this] { return cupti_ != nullptr && is_recording(); };
  const auto pace = [this, is_tracing] {
    if (ending_requested_ != Ending::kNone) return kNever;
    return is_tracing() ? kFastest : Watch::current() != nullptr ? kEachSecond : kNever;
  };
  gpus_.start(pace, [this, is_tracing](const GpuSample& sample) {
    if (is_tracing()) writer_.try_add(sample.reading);
    if (const Watch* watch = Watch::current()) watch->ring().add_gpu_sample(sample);
  });
}

// A capture may take a quarter of the disk cap, as its recording is larger than its spool.
void Session::tend_captures() {
  if (!is_recording()) stalls_.forget_syncs();
  const bool is_full = writer_.segment_bytes() >= options_.max_disk_bytes / 4;
  captures_->advance(cuda_usable_ ? &*share_ : nullptr, is_recording(), is_full);
}

void Session::describe_cuda() {
  const auto set = [&](std::string_view key, std::string_view value) {
    writer_.describe(spool::Setting{}, {key, value});
  };
  const Cupti& cupti = share_->cupti();
  if (const int driver = loaded_driver_version()) set("driver_version", cuda_version_text(driver));
  set("cupti_version", std::to_string(cupti.api.library.api_version));
  set("spin_waits", cupti.records_spin_waits() ? "1" : "0");
  set("graphs", options_.whole_graphs ? "whole" : "nodes");
}

void Session::give_up_on_cuda(std::string_view problem) {
  cuda_usable_ = false;
  if (captures_) {
    captures_->note_problem(problem);
    return warn("steps are timed, but nothing can be captured: ", problem);
  }
  warn("GPU work is not being recorded: ", problem);
  writer_.add_note("cupti-unavailable", "GPU work was not recorded: " + std::string(problem) + ".",
                   1, /*records_lost=*/true);
}

int Session::yield_in_driver() {
  Session* session = current();
  if (session == nullptr) return sched_yield();
  session->share_->gate().note_spinning();
  if (!session->is_recording()) return sched_yield();
  guarded([&] { session->stalls_.yield_in_driver(); });
  return 0;
}

void Session::on_call(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  Session* session = current();
  const Cupti* cupti = session != nullptr ? session->cupti_.load() : nullptr;
  if (cupti == nullptr) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    guarded([&] {
      session->details_->note_graph_node(id, *static_cast<const CUpti_ResourceData*>(data));
    });
  }
  for (const CallTable* calls : {&cupti->runtime_calls, &cupti->driver_calls}) {
    if (calls->domain() != domain) continue;
    const auto& made = *static_cast<const CUpti_CallbackData*>(data);
    const CallInfo call = (*calls)[id];
    const bool entering = made.callbackSite == CUPTI_API_ENTER;
    // A role may wait for the thread that has closed the gate, so it is handled outside.
    guarded([&] {
      if (call.is_gated && !entering) session->share_->gate().leave();
      session->details_->note_call(call, made, session->is_recording());
      if (call.role == CallRole::kMakeGraph && call.is_gated && entering)
        session->expect_graph(call, made);
      session->handle_call(call.role, entering);
      if (call.is_gated && entering) session->share_->gate().enter();
    });
  }
}

void Session::handle_call(CallRole role, bool entering) {
  if (role == CallRole::kSync) {
    entering ? stalls_.enter_sync() : stalls_.leave_sync(/*keep=*/is_recording());
  } else if (role == CallRole::kEndContext && entering) {
    const LockWithoutSignals guard(control_);
    if (cuda_usable_) share_->tend();
  } else if (role == CallRole::kProfilerStart || role == CallRole::kProfilerStop) {
    if (entering || !options_.profiler_api) return;
    schedule_.set_profiler_started(role == CallRole::kProfilerStart);
    reconsider();
  }
}

void Session::expect_graph(const CallInfo& call, const CUpti_CallbackData& made) {
  if (made.functionParams != nullptr &&
      makes_device_graph(call.name, field_of<uint64_t>(made.functionParams, 16))) {
    const LockWithoutSignals guard(control_);
    has_device_graphs_ = true;
    if (cuda_usable_ && share_->trace_device_graphs()) {
      writer_.describe(spool::Setting{}, {"graphs", "whole"});
    } else {
      note_missed_device_graphs(writer_);
    }
  }
  share_->tracer().expect_graphs();
}

// Also between windows, as a graph may be captured then, and a window may open in mid-step.
[[gnu::flatten]] void Session::on_autograd_node(uint64_t number) {
  Session* session = current();
  if (session == nullptr || session->cupti_ == nullptr || !session->origins_) return;
  guarded([&] { session->origins_->note_autograd_node(number); });
}

void Session::on_other_client(const OtherClientChange& change) {
  Session* session = current();
  if (session == nullptr) return;
  const LockWithoutSignals guard(session->control_);
  change(session->share_->other_client());
  session->reconsider_locked();
}

void Session::reconsider() {
  if (switch_is_put_off_) return;  // The pacer goes on trying, and the host need not wait with it.
  const LockWithoutSignals guard(control_);
  reconsider_locked();
}

const char* Session::reason_to_pause(int64_t now_ns) {
  if (writer_.has_stopped()) return "the spool could not be written";
  if (cuda_usable_ && share_->is_attached() && share_->other_client().wants_activity) {
    return kOtherProfiler;
  }
  if (const char* reason = schedule_.reason_to_pause(now_ns)) return reason;
  if (options_.is_watched) return nullptr;
  // Half of the cap is for the window that is being written, and half for earlier ones.
  const int64_t cap_bytes = options_.max_disk_bytes / (options_.discards_old_windows() ? 2 : 1);
  if (const int64_t window = schedule_.window_at(now_ns); window != window_) {
    window_ = window;
    writer_.start_segment(cap_bytes);
    if (pause_reason_ == nullptr) mark_tracing(now_ns, nullptr);
  }
  if (cap_bytes > 0 && writer_.segment_bytes() >= cap_bytes) return kDiskCap;
  return nullptr;
}

Tracing Session::tracing_wanted(bool is_paused, int64_t now_ns) const {
  if (!is_paused) return Tracing::kOn;
  const bool disk_is_full = options_.max_disk_bytes > 0 && !options_.discards_old_windows() &&
                            !options_.is_watched &&
                            writer_.segment_bytes() >= options_.max_disk_bytes;
  const bool is_over =
      schedule_.is_over(now_ns) || disk_is_full || (writer_.has_stopped() && !records_on_request());
  return is_over ? Tracing::kOff : Tracing::kPaused;
}

// A window counts from when everything is on until anything is off.
void Session::reconsider_locked() {
  if (ending_reached_ >= Ending::kCuda) return;
  const int64_t now_ns = job::now_ns();
  const char* reason = reason_to_pause(now_ns);
  const bool is_done = !cuda_usable_ || arrange_cuda(tracing_wanted(reason != nullptr, now_ns));
  switch_is_put_off_ = !is_done;
  if (is_done) {
    if (reason != pause_reason_) mark_tracing(reason != nullptr ? now_ns : job::now_ns(), reason);
  } else if (reason == nullptr && pause_reason_ != nullptr && pause_reason_ != kOtherProfiler &&
             pause_reason_ != kWindowHeldUp && !options_.discards_old_windows() &&
             !options_.is_watched) {
    mark_tracing(now_ns, kWindowHeldUp);
  }
}

bool Session::arrange_cuda(Tracing wanted) {
  try {
    return share_->arrange(wanted);
  } catch (const std::runtime_error& failure) {
    share_->finish(0);
    give_up_on_cuda(failure.what());
    return true;
  }
}

void Session::mark_tracing(int64_t time_ns, const char* reason) {
  writer_.add(spool::Tracing{time_ns}, {reason != nullptr ? reason : ""});
  // The user asked for every other pause.
  if (reason == kOtherProfiler) {
    writer_.add_note("other-profiler",
                     "Tracing stepped aside for another profiler; the view 'gaps' says when.", 1,
                     /*records_lost=*/false);
  } else if (reason == kWindowHeldUp) {
    writer_.add_note("window-held-up",
                     "A window opened late or not at all, as a thread stayed in a CUDA call.", 1,
                     /*records_lost=*/false);
  } else if (reason == kDiskCap && !options_.discards_old_windows()) {
    writer_.add_note("disk-cap-reached",
                     "Tracing stopped at the cap on disk use, and the program ran on.", 1,
                     /*records_lost=*/false);
  }
  pause_reason_ = reason;
  recording_ = reason == nullptr;
  dormant = options_.is_watched && reason != nullptr;
}

void Session::pace() {
  const int64_t period_ns = (options_.is_watched ? 25 : 100) * kMillisecond;
  while (ending_reached_ != Ending::kProcess) {
    sleep_while_equal(ending_requested_, ending_reached_.load(),
                      std::min(period_ns, schedule_.time_to_next_change_ns(job::now_ns())));
    guarded([&] {
      const Ending requested = ending_requested_;
      requested > ending_reached_ ? wind_down(requested) : tick();
    });
  }
}

// Looking for libraries waits for the loader, which the pacer must never do.
void Session::sample_host() {
  constexpr int64_t kSlowPeriodNs = 100 * kMillisecond;
  for (int64_t looked_at_ns = 0; ending_reached_ < Ending::kCuda;) {
    int64_t pause_ns = kSlowPeriodNs;
    guarded([&] {
      if (ending_requested_ != Ending::kNone) return;
      if (origins_->has_python() && is_recording()) pause_ns = origins_->sample_idle_threads();
      if (monotonic_ns() - looked_at_ns < kSlowPeriodNs) return;
      looked_at_ns = monotonic_ns();
      origins_->watch_libraries();
    });
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause_ns));
  }
}

void Session::tick() {
  if (ending_reached_ >= Ending::kCuda) return;
  bool cuda_is_at_work = false;
  {
    const std::lock_guard guard(control_);
    if (ending_reached_ == Ending::kInterpreter) {
      // A program that embeds Python may go on without it.
      if (job::now_ns() - wound_down_at_ns_ < kSecond) return;
      if (pause_reason_ == nullptr) mark_tracing(wound_down_at_ns_, "Python was shutting down");
      Ending only_the_interpreter = Ending::kInterpreter;
      ending_requested_.compare_exchange_strong(only_the_interpreter, Ending::kNone);
      ending_reached_ = Ending::kNone;
      if (cuda_usable_) share_->tracer().keep_records(true);
    }
    if (captures_) tend_captures();
    reconsider_locked();
    if (cuda_usable_) share_->tend();
    // After another profiler, graphs are traced by node again.
    if (has_device_graphs_ && cuda_usable_ && !share_->tracer().traces_graphs_whole())
      note_missed_device_graphs(writer_);
    cuda_is_at_work = cuda_usable_ && share_->tracer().has_seen_activity();
  }
  if (cuda_is_at_work && !devices_described_) devices_described_ = describe_devices(writer_);
  stalls_.flush(/*all=*/false);
  watch_clock();
}

void Session::watch_clock() {
  const int64_t before_ns = monotonic_ns();
  const int64_t offset_ns = job::now_ns() - before_ns;
  if (monotonic_ns() - before_ns > 100 * kMicrosecond) return;  // We were interrupted.
  if (std::abs(offset_ns - std::exchange(clock_offset_ns_, offset_ns)) < kMillisecond) return;
  writer_.add_note("clock-stepped", "The system clock was set; times across that moment are wrong.",
                   1, /*records_lost=*/false);
}

void Session::finish(Ending ending) {
  if (Watch* watch = Watch::current(); watch != nullptr && ending >= Ending::kCuda) watch->stop();
  if (ending > ending_requested_) ending_requested_ = ending;
  wake_sleepers_on(ending_requested_);
  wait_until([&] { return ending_reached_ >= ending; }, 8 * kSecond);
}

void Session::wind_down(Ending ending) {
  const std::lock_guard guard(control_);
  wound_down_at_ns_ = job::now_ns();
  if (cuda_usable_ && ending_reached_ < Ending::kCuda) {
    share_->finish(kSecond);
    if (!devices_described_) devices_described_ = describe_devices(writer_);
  }
  if (ending >= Ending::kCuda) gpus_.stop();
  stalls_.flush(/*all=*/true);
  writer_.mark_end(/*forever=*/ending == Ending::kProcess);
  ending_reached_ = ending;
}

}  // namespace stepscope::collector
