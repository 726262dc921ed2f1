#include "watch/live/capturer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "import/spool/spool.h"
#include "store/recording.h"
#include "watch/folder/watch_folder.h"

namespace stepscope {
namespace {

constexpr int64_t kCaptureLeaseNs = 5'000'000'000;
constexpr int64_t kLongestAttachingNs = 15'000'000'000;
// Long steps get fewer, but enough to compare. A job without steps gets the shortest time.
constexpr int64_t kStepsForComparing = 5;
constexpr int64_t kCaptureWithoutStepsNs = 2'000'000'000;
constexpr int64_t kUsualCaptureLimitNs = 10'000'000'000;
constexpr int64_t kLongestCaptureNs = 60'000'000'000;
constexpr double kTimeToAttachNs = 300e6;
constexpr int64_t kHealthyTriesWithoutGap = 3;  // Start-up may have loops of its own.

void convert_capture(const std::filesystem::path& segment, const std::filesystem::path& recording,
                     bool may_be_empty) {
  const Trace trace = read_spool(segment);
  if (trace.work.empty() && !may_be_empty) throw Error("the GPU did no work meanwhile");
  write_recording(trace, recording);
}

}  // namespace

void Capturer::note_state(ring::CaptureState state, int64_t steps_on_host, int64_t now_ns) {
  if (!running_) return;
  if (state == ring::CaptureState::kTracing) running_->traced_since = {steps_on_host, now_ns};
}

void Capturer::note_alarm(const Alarm& alarm) {
  if (options_.only_on_request) return;
  switch (alarm.kind) {
    case Alarm::Kind::kHealthy:
      wants_healthy_ = true;
      wants_slow_ = false;
      return wanted_stalls_.reset();
    case Alarm::Kind::kSlow:
      // A host that is far ahead of its GPU can be in the slow steps already.
      if (running_ && running_->note.reason == "healthy" && !running_->conversion.valid()) {
        running_->note = note_for("slow", running_->note.step);
        wants_healthy_ = true;
      } else {
        wants_slow_ = true;
      }
      return;
    case Alarm::Kind::kStalls:
      wanted_stalls_ = alarm;
      return;
  }
}

void Capturer::begin_if_due(const ProcessStatus& status, const StepJudge& judge,
                            int64_t steps_on_host, int64_t now_ns) {
  int64_t steps = options_.capture_steps;
  if (request_ != status.answered_request) return begin("request", steps, status, now_ns);
  if (wants_healthy_ && is_loop_settled_ && !judge.is_slow() && now_ns >= next_healthy_ns_) {
    wants_healthy_ = false;
    if (++healthy_tries_ >= kHealthyTriesWithoutGap)
      next_healthy_ns_ = now_ns + options_.capture_gap_ns * (healthy_tries_ - 1);
    return begin("healthy", steps, status, now_ns);
  }
  wants_slow_ = wants_slow_ && judge.is_slow();
  if (now_ns < next_trouble_ns_) return;
  const bool is_for_slowdown = std::exchange(wants_slow_, false);
  if (!is_for_slowdown) {
    if (!wanted_stalls_) return;
    // From a little before the next stall is due until it should have come.
    const Alarm stalls = *wanted_stalls_;
    const int64_t lead = steps / 2 + std::llround(kTimeToAttachNs / stalls.usual_ns);
    const int64_t since_stall = judge.steps_since_stall() + steps_on_host - status.steps;
    if (since_stall + lead < stalls.shortest_gap) return;
    steps += std::min(lead, stalls.shortest_gap) + 2 * (stalls.longest_gap - stalls.shortest_gap);
    wanted_stalls_.reset();
  }
  next_trouble_ns_ = now_ns + options_.capture_gap_ns;
  begin(is_for_slowdown ? "slow" : "stalls", steps, status, now_ns);
}

CaptureNote Capturer::note_for(const char* reason, int64_t step) const {
  return {fmt::format("{:04}-{}.db", taken_ + 1, reason), reason, step, job::now_ns()};
}

void Capturer::begin(const char* reason, int64_t steps, const ProcessStatus& status,
                     int64_t now_ns) {
  running_ = {note_for(reason, status.steps), request_, steps, now_ns};
  control_.capture_until_ns = now_ns + kCaptureLeaseNs;
  ++control_.capture_wanted;
}

// The first step is cut, and the second pays for CUPTI's start. The host may be far ahead, and what
// the GPU runs after the capture's end is not in it.
bool Capturer::has_enough(const Running& capture, StepCounts counts, int64_t now_ns) {
  if (!capture.traced_since) return now_ns - capture.asked_at_ns > kLongestAttachingNs;
  const int64_t steps = counts.on_host - counts.unfinished - capture.traced_since->first - 2;
  const int64_t traced_ns = now_ns - capture.traced_since->second;
  if (counts.on_host == 0) return traced_ns > kCaptureWithoutStepsNs;
  const bool may_end_early = steps >= kStepsForComparing && capture.note.reason != "stalls";
  return steps >= capture.steps ||
         traced_ns > (may_end_early ? kUsualCaptureLimitNs : kLongestCaptureNs);
}

std::filesystem::path Capturer::segment_path(uint32_t segment) const {
  return paths_.ring.parent_path() / fmt::format("{:019}-{}-{:08}{}", control_.start_unix_ns,
                                                 control_.pid, segment, job::kSpoolSuffix);
}

bool Capturer::tend(ProcessStatus& status, const StepJudge& judge, StepCounts counts,
                    int64_t now_ns) {
  const bool has_ended = status.state != "running";
  if (!running_) {
    if (!has_ended) begin_if_due(status, judge, counts.on_host, now_ns);
    return false;
  }
  Running& capture = *running_;
  capture.is_stopped = capture.is_stopped || has_enough(capture, counts, now_ns);
  control_.capture_until_ns = capture.is_stopped ? 0 : now_ns + kCaptureLeaseNs;

  std::string failure;
  if (!capture.conversion.valid()) {
    const bool is_answered = control_.capture_answered == control_.capture_wanted;
    if (is_answered) failure = text_in(control_.why_not_captured);
    if (has_ended && !capture.traced_since && failure.empty()) failure = "the process ended first";
    std::error_code ignored;
    const bool is_written =
        has_ended || (is_answered && std::filesystem::exists(segment_path(segment_ + 1), ignored));
    if (failure.empty() && !is_written) {
      if (now_ns - capture.asked_at_ns < 3 * kLongestCaptureNs || !is_answered) return false;
      failure = "its records could not be written";
    }
    // In a thread, so that the ring does not run over meanwhile.
    if (failure.empty()) {
      capture.conversion =
          std::async(std::launch::async, convert_capture, segment_path(segment_),
                     paths_.folder / capture.note.file, capture.note.reason == "request");
    }
  }
  if (capture.conversion.valid()) {
    if (!has_ended &&
        capture.conversion.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return false;
    try {
      capture.conversion.get();
    } catch (const std::exception& problem) {
      failure = problem.what();
    }
    std::error_code ignored;
    std::filesystem::remove(segment_path(segment_++), ignored);
  }
  conclude(std::move(capture), status, std::move(failure));
  running_.reset();
  return true;
}

void Capturer::conclude(Running capture, ProcessStatus& status, std::string failure) {
  const std::filesystem::path file = paths_.folder / capture.note.file;
  const bool is_healthy = capture.note.reason == "healthy";
  std::error_code ignored;
  if (failure.empty())
    capture.note.bytes = static_cast<int64_t>(std::filesystem::file_size(file, ignored));
  if (capture.note.bytes > options_.collector.max_disk_bytes) {
    std::filesystem::remove(file, ignored);
    failure = fmt::format("it took {}, more than --max-disk allows",
                          format_bytes(static_cast<double>(capture.note.bytes)));
  }
  status.answered_request = capture.request;
  const bool is_known = std::exchange(status.why_not_captured, failure) == failure;
  if (!failure.empty()) {
    wants_healthy_ = wants_healthy_ || is_healthy;
    if (status.state != "running" && is_healthy) status.why_not_captured.clear();
    if (!is_known && status.state == "running")
      notify_(fmt::format("{} was not captured: {}", process_label(status), failure));
    return;
  }
  ++taken_;
  if (!is_healthy && capture.note.reason != "request") notify_("wrote " + file.string());
  status.captures.push_back(std::move(capture.note));
  keep_within_disk_limit(status);
}

// The oldest go first, but the latest healthy one last, as all the others are compared with it.
void Capturer::keep_within_disk_limit(ProcessStatus& status) const {
  std::vector<CaptureNote>& captures = status.captures;
  int64_t bytes = 0;
  std::string healthy;
  for (const CaptureNote& capture : captures) {
    bytes += capture.bytes;
    if (capture.reason == "healthy") healthy = capture.file;
  }
  while (bytes > options_.collector.max_disk_bytes) {
    const bool spares_first = captures.front().file == healthy && captures.size() > 2;
    const auto oldest = captures.begin() + (spares_first ? 1 : 0);
    std::error_code ignored;
    std::filesystem::remove(paths_.folder / oldest->file, ignored);
    bytes -= oldest->bytes;
    captures.erase(oldest);
    ++status.captures_removed;
  }
}

}  // namespace stepscope
