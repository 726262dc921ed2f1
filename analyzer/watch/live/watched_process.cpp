#include "watch/live/watched_process.h"

#include <fmt/format.h>

#include <chrono>

#include "base/command_text.h"
#include "base/files.h"
#include "base/quantile.h"
#include "base/units.h"
#include "contract/folder_lock.h"
#include "watch/folder/watch_folder.h"
#include "watch/live/peer_holds.h"
#include "watch/live/stall_rule.h"

namespace stepscope {
namespace {

constexpr int64_t kSavePeriodNs = 1'000'000'000;
constexpr size_t kRecentStepsKept = 64;
constexpr int64_t kMostHangsAnnounced = 3;  // A server may be idle every night.

int64_t steady_now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

ProcessStatus first_status(const ring::Control& control, const WatchOptions& options) {
  const std::string words = first_bytes_of(fmt::format("/proc/{}/cmdline", control.pid), 16 << 10);
  return {.host = job::Identity::starting_now().host,
          .pid = control.pid,
          .rank = control.rank,
          .world_size = control.world_size,
          .command = command_text(job::command_words(words)),
          .start_unix_ns = control.start_unix_ns,
          .step_marker = options.collector.step_marker};
}

// A container that starts again has the same host name and process ids.
std::filesystem::path unused_folder_for(const ProcessStatus& status,
                                        const std::filesystem::path& job_folder) {
  const std::string name = (status.rank >= 0 ? fmt::format("rank{}-", status.rank) : "") +
                           fmt::format("{}-{}", status.host, status.pid);
  std::filesystem::path folder = job_folder / name;
  std::error_code ignored;
  for (int again = 2; std::filesystem::exists(folder, ignored); ++again)
    folder = job_folder / fmt::format("{}-{}", name, again);
  return folder;
}

}  // namespace

WatchedProcess::WatchedProcess(RingReader ring, const std::filesystem::path& ring_file,
                               const std::filesystem::path& job_folder, const WatchOptions& options,
                               WatchNotifier notify, const std::string& request)
    : ring_(std::move(ring)),
      notify_(std::move(notify)),
      status_(first_status(ring_.control(), options)),
      folder_(unused_folder_for(status_, job_folder)),
      unix_offset_ns_(job::now_ns() - steady_now_ns()),
      hangs_(ring_, unix_offset_ns_, options.hang_after_ns),
      capturer_(ring_.control(), {ring_file, folder_}, options, notify_),
      step_file_(folder_ / kStepFileName),
      gpu_file_(folder_ / kGpuFileName) {
  status_.answered_request = request;
}

void WatchedProcess::poll(const std::string& request, bool is_over) {
  const int64_t now_ns = steady_now_ns();
  // Asked before reading, as the process may write its last events between the two.
  is_over = is_over || !job::is_running({status_.pid, job::now_ns()}, {});
  read_events(now_ns);
  if (is_over) status_.state = ring_.control().has_ended != 0 ? "exited" : "died";
  if (!has_work()) return;

  for (const GpuSample& sample : ring_.read_gpu_samples()) gpu_file_.add(sample);
  finder_.infer(std::bind_front(&RingReader::name_of, &ring_), is_over);
  const Anchor anchor = finder_.anchor().value_or(Anchor());
  ring_.control().anchors_a_step = anchor.times_a_step;
  ring_.control().anchor = ring::anchor_key({.subject = anchor.subject, .kind = anchor.kind});
  for (const WatchedStep& step : finder_.take_steps(is_over)) add_step(step);
  if (saved_at_ns_ == 0) save();
  capturer_.note_request(request);
  capturer_.note_loop_is_settled(finder_.is_settled());
  has_news_ |= capturer_.tend(status_, judge_, finder_.counts(), now_ns);
  // A process that is on its way out answers no inquiry.
  if (is_over || ring_.control().has_ended == 0) {
    const HangWatch::News news = hangs_.tend(status_, usual_step_ns(), now_ns);
    if (news != HangWatch::News::kNone) save();
    if (news == HangWatch::News::kHung && hangs_.hangs() <= kMostHangsAnnounced) {
      notify_(fmt::format(
          "{} has done nothing on the GPU for {}; 'stepscope report {}' says where it is",
          process_label(status_), format_duration(static_cast<double>(hangs_.quiet_ns(now_ns))),
          folder_.parent_path().string()));
    }
  }
  if (has_news_ || is_over || now_ns - saved_at_ns_ >= kSavePeriodNs) save();
}

void WatchedProcess::read_events(int64_t now_ns) {
  entries_.clear();
  if (const int64_t lost = ring_.read(entries_)) {
    status_.lost_events += lost;
    finder_.note_lost_events();
    hangs_.add({}, now_ns);
  }
  bool was_held = ring::is_switching(finder_.capture_state());
  for (const RingReader::Entry& entry : entries_) {
    const ring::Event& event = entry.event;
    finder_.add(event, entry.position);
    hangs_.add(entry, now_ns);
    if (ring::is_work(event.kind) && event.subject != 0) ++status_.launches;
    if (event.kind != ring::Kind::kCaptureState) continue;
    const auto state = static_cast<ring::CaptureState>(event.subject);
    capturer_.note_state(state, finder_.counts().on_host, now_ns);
    has_news_ = true;
    was_held = was_held || ring::is_switching(state);
    if (state == ring::CaptureState::kDetached) status_.why_attached.clear();
    if (state == ring::CaptureState::kStaysAttached && status_.why_attached.empty()) {
      status_.why_attached = text_in(ring_.control().why_attached);
      notify_(fmt::format("CUPTI stays attached to {}, which slows each launch: {}",
                          process_label(status_), status_.why_attached));
    }
  }
  if (was_held && status_.rank >= 0) note_rank_is_held(folder_.parent_path());
}

void WatchedProcess::add_step(WatchedStep step) {
  if (status_.rank >= 0 && step.is_steady() && StallRule{usual_step_ns()}.is_long(step) &&
      was_a_rank_held_in(step, folder_.parent_path()))
    step.flags |= WatchedStep::kIsTraced;
  step_file_.add(step);
  status_.steps += step.steps;
  status_.step_source = finder_.has_markers() ? "markers" : "inferred";
  all_steps_ns_ += step.total_ns;
  if (step.is_steady()) recent_steps_ns_.push_back(step.cycle_ns());
  if (recent_steps_ns_.size() > kRecentStepsKept) recent_steps_ns_.pop_front();
  const std::optional<Alarm> alarm = judge_.add(step);
  status_.stalls = judge_.stalls();
  if (!alarm) return;
  capturer_.note_alarm(*alarm);
  if (alarm->kind == Alarm::Kind::kHealthy) return;
  notify_(fmt::format("by step {}, {} {} {}, where {} is usual", status_.steps,
                      process_label(status_),
                      alarm->kind == Alarm::Kind::kSlow ? "has slowed to" : "keeps stalling for",
                      format_duration(alarm->now_ns), format_duration(alarm->usual_ns)));
}

double WatchedProcess::usual_step_ns() const {
  return judge_.usual_ns() > 0
             ? judge_.usual_ns()
             : median(std::vector(recent_steps_ns_.begin(), recent_steps_ns_.end()));
}

void WatchedProcess::save() {
  saved_at_ns_ = steady_now_ns();
  has_news_ = false;
  status_.updated_unix_ns = job::now_ns();
  std::error_code ignored;
  std::filesystem::create_directory(folder_, ignored);
  step_file_.flush();
  gpu_file_.flush();
  write_status(folder_ / kStatusFileName, status_);
}

LiveFigures WatchedProcess::figures() const {
  LiveFigures figures{.all_steps_ns = all_steps_ns_,
                      .quiet_ns = hangs_.quiet_ns(steady_now_ns()),
                      .hangs = hangs_.hangs(),
                      .captures = capturer_.captures_taken(),
                      .is_slow = judge_.is_slow()};
  if (!recent_steps_ns_.empty()) figures.recent_step_ns = mean(recent_steps_ns_);
  if (judge_.usual_ns() > 0) figures.usual_step_ns = judge_.usual_ns();
  return figures;
}

}  // namespace stepscope
