#include "import/spool/process_decoder.h"

#include <fmt/format.h>
#include <charconv>
#include <csignal>

#include "base/command_text.h"
#include "base/utf8.h"
#include "base/version.h"
#include "contract/job.h"

namespace stepscope {
namespace {

std::optional<int64_t> unless_negative(int32_t value) {
  return value >= 0 ? std::optional<int64_t>(value) : std::nullopt;
}

// A trace has a rank only if all of its processes that have one agree.
void describe_in_capture(Trace& trace, const spool::Process& process, std::string_view words) {
  Capture& capture = trace.capture;
  if (trace.process_names.empty()) {
    capture.tool = "stepscope";
    capture.tool_version = version();
    capture.command = command_text(job::command_words(words));
    capture.rank = unless_negative(process.rank);
  } else if (process.rank >= 0 && capture.rank != process.rank) {
    capture.rank.reset();
  }
  // A launcher that runs under another one knows only the number of nodes.
  capture.world_size = std::max(capture.world_size, unless_negative(process.world_size));
  const std::string_view program = split_text(words).first;
  std::string name = to_valid_utf8(program.substr(program.rfind('/') + 1));
  if (process.rank >= 0) name += fmt::format(" (rank {})", process.rank);
  trace.process_names[process.pid] = name;
}

QualityNote note_for_unfinished(SpoolState state) {
  if (state == SpoolState::kStillWritten) {
    return {"still-running", "Processes were still running; their latest records are missing.", 1};
  }
  return {"cut-short",
          "Processes were cut short, by a kill, a crash or a full disk; their last records are "
          "missing.",
          1, /*records_lost=*/true};
}

}  // namespace

void note_exit_status(int status, Quality& quality) {
  if (status == 0) return;
  // Ctrl-C and `timeout` are how a server or an endless loop is meant to end.
  const bool was_stopped = status == 128 + SIGINT || status == 128 + SIGTERM;
  quality.set({was_stopped ? "job-stopped" : "job-failed",
               fmt::format("The program {} with status {}, so it may not have run to its end.",
                           was_stopped ? "was stopped" : "failed", status),
               1, /*records_lost=*/!was_stopped});
}

void ProcessDecoder::add_chunk(std::string_view records) {
  if (activity_) activity_->begin_chunk();
  try {
    for (RecordCursor cursor(records); cursor.advance();) {
      if (cursor.type() == spool::Type::kProcess) {
        const auto [process, words] = cursor.read<spool::Process>();
        begin(process, words);
      }
      if (!frame_) throw MalformedRecord();
      has_ended_ = cursor.type() == spool::Type::kEnd;
      add_record(cursor);
    }
  } catch (const MalformedRecord&) {
    is_malformed_ = true;
  }
}

void ProcessDecoder::begin(const spool::Process& process, std::string_view words) {
  if (frame_) return;
  frame_.emplace(trace_for_rank_(process.rank), process.pid, process.job_start_ns);
  activity_.emplace(*frame_, origins_.emplace(*frame_, symbolizer_));
  ranges_.emplace(*frame_);
  frame_->host_time(process.start_ns);
  describe_in_capture(trace(), process, words);
  if (process.segment > 0) {
    switch_tracing(frame_->time(process.job_start_ns), "discarded to stay under the disk cap");
  }
}

void ProcessDecoder::add_record(const RecordCursor& cursor) {
  using enum spool::Type;
  switch (cursor.type()) {
    case kName:
      return activity_->add_name(cursor.read<spool::Name>().second);
    case kKernelShape:
      return activity_->add(cursor.read<spool::KernelShape>().first);
    case kKernel:
      return activity_->add(cursor.read<spool::Kernel>().first);
    case kTransfer:
      return activity_->add(cursor.read<spool::Transfer>().first);
    case kGraph:
      return activity_->add(cursor.read<spool::Graph>().first);
    case kCall:
      return activity_->add(cursor.read<spool::Call>().first);
    case kCommunicator:
      return ranges_->nccl().describe_communicator(cursor.read<spool::Communicator>().second);
    case kCallOrigin:
      return origins_->add(cursor.read<spool::CallOrigin>().first);
    case kGraphNode:
      return activity_->expect(cursor.read<spool::GraphNode>().first);
    case kFrame: {
      const auto [frame, text] = cursor.read<spool::Frame>();
      return origins_->add(frame, text);
    }
    case kOrigin:
      return origins_->add(cursor.read<spool::Origin>().first);
    case kNodeOrigin:
      return origins_->add(cursor.read<spool::NodeOrigin>().first);
    case kHostSample:
      return origins_->add(cursor.read<spool::HostSample>().first);
    case kAllocation:
      return origins_->add(cursor.read<spool::Allocation>().first);
    case kDependency:
      return add_dependency(cursor.read<spool::Dependency>().first);
    case kGpuReading:
      return add_reading(cursor.read<spool::GpuReading>().first);
    case kContextSwitch:
      return add_switch(cursor.read<spool::ContextSwitch>().first);
    case kSetting:
      return add_setting(cursor.read<spool::Setting>().second);
    case kNewCorrelationIds:
      return frame_->start_new_correlation_ids();
    case kOverhead: {
      const Overhead& overhead = activity_->add(cursor.read<spool::Overhead>().first);
      if (overhead.kind == OverheadKind::kSpinWait) spins_.add_wait(overhead, trace().stalls);
      return;
    }
    case kRangeBegin: {
      const auto [begin, text] = cursor.read<spool::RangeBegin>();
      return ranges_->add(begin, text);
    }
    case kRangeEnd: {
      const auto [end, payload_json] = cursor.read<spool::RangeEnd>();
      return ranges_->add(end, payload_json);
    }
    case kThreadName: {
      const auto [thread, name] = cursor.read<spool::ThreadName>();
      trace().thread_names[frame_->thread(thread.tid)] = to_valid_utf8(name);
      return;
    }
    case kStall: {
      const auto [stall, addresses] = cursor.read<spool::Stall>();
      return add_stall(stall, addresses);
    }
    case kModule: {
      const auto [module, path] = cursor.read<spool::Module>();
      return symbolizer_.add_module(module, path);
    }
    case kDevice: {
      const auto [device, name] = cursor.read<spool::Device>();
      return add_device(device, name);
    }
    case kTracing: {
      const auto [tracing, reason] = cursor.read<spool::Tracing>();
      return switch_tracing(frame_->host_time(tracing.time_ns), reason);
    }
    case kNote: {
      const auto [note, text] = cursor.read<spool::Note>();
      const auto [id, message] = split_text(text);
      const int64_t count = std::clamp<int64_t>(note.count, 1, INT32_MAX);
      return trace().quality.add(
          {to_valid_utf8(id), to_valid_utf8(message), count, note.records_lost != 0});
    }
    case kEnd:
      frame_->host_time(cursor.read<spool::End>().first.time_ns);
      return;
    default:
      return;
  }
}

void ProcessDecoder::add_setting(std::string_view text) {
  const auto [key, value] = split_text(text);
  Capture& capture = trace().capture;
  if (key == "driver_version") {
    capture.driver_version = to_valid_utf8(value);
  } else if (key == "visible_devices") {
    frame_->set_visible_devices(devices_.of_visible(value));
  } else if (key == "launch_id") {
    capture.batch.id = to_valid_utf8(value);
  } else if (key == "exit_status") {
    int status = 0;
    std::from_chars(value.data(), value.data() + value.size(), status);
    note_exit_status(status, trace().quality);
  } else if (key == "spin_waits") {
    capture.records_spin_waits = value == "1";
  } else {
    capture.settings[to_valid_utf8(key)] = to_valid_utf8(value);
  }
}

void ProcessDecoder::add_device(const spool::Device& device, std::string_view name) {
  std::vector<Device>& devices = trace().devices;
  const int64_t id = frame_->device(device.id);
  if (std::ranges::find(devices, id, &Device::id) != devices.end()) return;
  // Two transfers a clock, eight bits a byte.
  const int64_t bytes_per_s = int64_t{std::max(device.memory_clock_khz, 0)} * 250 *
                              std::clamp(device.memory_bus_bits, 0, 1 << 20);
  devices.push_back({.id = id,
                     .name = to_valid_utf8(name),
                     .compute_major = device.compute_major,
                     .compute_minor = device.compute_minor,
                     .sm_count = device.sm_count,
                     .warp_size = device.warp_size,
                     .max_threads_per_sm = device.max_threads_per_sm,
                     .max_blocks_per_sm = device.max_blocks_per_sm,
                     .registers_per_sm = device.registers_per_sm,
                     .shared_bytes_per_sm = device.shared_bytes_per_sm,
                     .shared_bytes_per_block = device.shared_bytes_per_block,
                     .shared_bytes_per_block_optin = device.shared_bytes_per_block_optin,
                     .clock_khz = device.clock_khz,
                     .l2_bytes = device.l2_bytes,
                     .memory_bytes = device.memory_bytes,
                     .memory_bytes_per_s = bytes_per_s});
}

void ProcessDecoder::add_stall(const spool::Stall& stall, std::string_view addresses) {
  const Stall placed{.start_ns = frame_->time(stall.start_ns),
                     .end_ns = frame_->host_time(std::max(stall.start_ns, stall.end_ns)),
                     .cpu_ns = stall.cpu_ns,
                     .voluntary_switches = stall.voluntary_switches,
                     .involuntary_switches = stall.involuntary_switches,
                     .stack = trace().strings.intern(symbolizer_.describe_stack(addresses)),
                     .thread = frame_->thread(stall.tid)};
  if (stall.is_spin != 0) {
    spins_.add_piece(placed, trace().stalls);
  } else {
    trace().stalls.push_back(placed);
  }
}

void ProcessDecoder::add_dependency(const spool::Dependency& wait) {
  const spool::HostSpan& span = wait.span;
  trace().dependencies.push_back(
      {frame_->time(span.start_ns), frame_->time(std::max(span.start_ns, span.end_ns)),
       frame_->correlation(span.correlation_id),
       wait.waiting_stream == spool::Dependency::kHost ? Dependency::kHost : wait.waiting_stream,
       wait.awaited_stream, frame_->thread(span.tid)});
}

void ProcessDecoder::add_reading(const spool::GpuReading& reading) {
  trace().gpu_readings.push_back(
      {frame_->time(reading.start_ns), frame_->time(std::max(reading.start_ns, reading.end_ns)),
       frame_->pid(), frame_->device(reading.device_id), reading.energy_mj, reading.sm_clock_mhz,
       reading.memory_clock_mhz, reading.clock_limits, reading.power_mw, reading.temperature_c,
       reading.processes});
}

void ProcessDecoder::add_switch(const spool::ContextSwitch& change) {
  const int64_t time_ns = frame_->time(change.time_ns);
  if (change.is_taken_up == 0) {
    put_aside_ns_by_context_[change.context_id] = time_ns;
  } else if (const auto aside = put_aside_ns_by_context_.extract(change.context_id);
             aside && aside.mapped() < time_ns) {
    trace().preemptions.push_back({aside.mapped(), time_ns, frame_->pid(), kUnknown});
  }
}

void ProcessDecoder::switch_tracing(int64_t time_ns, std::string_view reason_to_pause) {
  if (open_gap_ && time_ns > open_gap_->start_ns) {
    open_gap_->end_ns = time_ns;
    trace().gaps.push_back(*open_gap_);
  }
  open_gap_.reset();
  if (reason_to_pause.empty()) return;
  ranges_->nccl().close_groups();
  open_gap_ = Gap{time_ns, time_ns, frame_->pid(), trace().strings.intern(reason_to_pause)};
}

void ProcessDecoder::finish(SpoolState state) {
  const bool is_complete = has_ended_ && state == SpoolState::kClosed;
  Quality& quality = (frame_ ? trace() : trace_for_rank_(-1)).quality;
  if (is_malformed_ || state == SpoolState::kDamaged) {
    quality.add({"damaged-spool", "Spool files were damaged, and could be read only in part.", 1,
                 /*records_lost=*/true});
  } else if (!is_complete) {
    quality.add(note_for_unfinished(state));
  }
  if (!frame_) return;
  // Ranges reach the spool sooner than CUPTI's records, so the last ones would look idle.
  if (!is_complete && !open_gap_ && activity_->last_call_end_ns()) {
    switch_tracing(*activity_->last_call_end_ns(), "the last GPU records never arrived");
  }
  const bool stopped_tracing = is_complete && open_gap_;
  switch_tracing(frame_->latest_ns(), {});
  activity_->finish();
  ranges_->finish(stopped_tracing);
  spins_.finish(trace().stalls);
}

}  // namespace stepscope
