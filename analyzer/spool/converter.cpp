#include "spool/converter.h"

#include <chrono>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "store/recording.h"

namespace stepscope {
namespace {

// A pipe that the host left open would not see its end while we hold it.
void close_inherited_descriptors() {
  std::vector<int> inherited;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    inherited.push_back(std::stoi(entry.path().filename()));
  }
  for (const int number : inherited) {
    if (number > job::kConverterLockDescriptor) close(number);
  }
}

}  // namespace

class Converter::Output {
 public:
  // It grows in the spool folder, so that a killed converter leaves nothing else behind.
  Output(const std::filesystem::path& file, const std::filesystem::path& folder)
      : draft_(folder / file.filename() += kDraftSuffix), writer_(draft_), summary_{file} {}

  Trace& trace() { return trace_; }
  void set_rank(int32_t rank) { rank_ = rank; }

  // As a launcher's is, which may have started CUDA only to count the devices.
  bool is_blank() const {
    return !has_work_ && summary_.ranges == 0 && !trace_.quality.has("cupti-unavailable");
  }

  void write_events() {
    summary_.kernels += std::ranges::count_if(trace_.work, &GpuWork::is_kernel);
    has_work_ = has_work_ || !trace_.work.empty();
    summary_.calls += std::ssize(trace_.calls);
    summary_.ranges += std::ssize(trace_.ranges);
    summary_.gaps += std::ssize(trace_.gaps);
    writer_.append_events(trace_);
    trace_.calls.clear();
    trace_.work.clear();
    trace_.ranges.clear();
    trace_.overheads.clear();
    trace_.stalls.clear();
    trace_.gaps.clear();
  }

  WrittenRecording finish(const std::string& command) {
    trace_.capture.tool = "stepscope";
    if (rank_) trace_.capture.rank = rank_;
    if (!command.empty()) trace_.capture.command = command;
    writer_.finish(trace_);
    std::error_code failure;
    std::filesystem::rename(draft_, summary_.file, failure);
    if (failure) throw Error(summary_.file, "cannot be written: " + failure.message());
    summary_.processes = std::ssize(trace_.process_names);
    summary_.quality = trace_.quality;
    return summary_;
  }

 private:
  Trace trace_;
  std::filesystem::path draft_;
  RecordingWriter writer_;
  WrittenRecording summary_;
  std::optional<int64_t> rank_;
  bool has_work_ = false;
};

Converter::Converter(const SpoolClaim& claim, bool replace, std::string command)
    : claim_(claim),
      replace_(replace),
      command_(std::move(command)),
      reader_(claim.folder(), [this](int32_t rank) -> Trace& { return trace_for_rank(rank); }) {}

Converter::~Converter() = default;

Trace& Converter::trace_for_rank(int32_t rank) {
  const std::filesystem::path file = job::with_rank(claim_.output_pattern(), rank);
  if (!outputs_.contains(file)) {
    outputs_.emplace(file, std::make_unique<Output>(file, claim_.folder()));
  }
  Output& output = *outputs_.at(file);
  if (writes_each_rank() && rank >= 0) output.set_rank(rank);
  return output.trace();
}

bool Converter::writes_each_rank() const {
  return job::has_rank_placeholder(claim_.output_pattern().native());
}

void Converter::require_room_for(const std::filesystem::path& file) const {
  std::error_code ignored;
  const auto existing = std::filesystem::status(file, ignored);
  const bool may_replace = replace_ || is_to_be_replaced(file, claim_.folder());
  if (std::filesystem::exists(existing) &&
      !(may_replace && std::filesystem::is_regular_file(existing))) {
    throw Error(file, "exists already, and is left as it is");
  }
}

bool Converter::advance() {
  claim_.show_life();
  const bool is_behind = reader_.read_some();
  for (const auto& [file, output] : outputs_) output->write_events();
  return is_behind;
}

std::vector<WrittenRecording> Converter::finish(const Progress& progress) {
  while (advance()) report_progress(progress, "Finishing the recording", reader_.fraction_read());
  reader_.finish();
  if (outputs_.empty()) trace_for_rank(-1);
  for (const auto& [file, output] : outputs_) output->write_events();
  // The name of a launcher's file belongs to a real rank, perhaps on another node.
  if (writes_each_rank()) {
    std::erase_if(outputs_, [](const auto& entry) { return entry.second->is_blank(); });
  }
  for (const auto& [file, output] : outputs_) require_room_for(file);
  std::vector<WrittenRecording> recordings;
  recordings.reserve(outputs_.size());
  for (const auto& [file, output] : outputs_) recordings.push_back(output->finish(command_));
  claim_.remove_folder();
  return recordings;
}

void pause_between_polls() {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

void convert_for_collector(const std::filesystem::path& folder) {
  close_inherited_descriptors();
  std::signal(SIGXFSZ, SIG_IGN);
  const SpoolClaim claim = SpoolClaim::inherited(folder);
  const job::Options options = job::read_options(job::Environment::of_this_process());
  Converter converter(claim, options.force);
  for (;;) {
    claim.show_life();
    const bool is_behind = !options.discards_old_windows() && converter.advance();
    if (!first_process_is_running(folder) && count_live_writers(folder) == 0) break;
    // Nobody waits for a process that records on in the background.
    if (count_live_writers(folder) > 0) claim.release_leavers();
    if (!is_behind) pause_between_polls();
  }
  converter.finish();
}

}  // namespace stepscope
