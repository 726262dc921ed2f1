#include "import/spool/activity_decoder.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "import/spool/record_cursor.h"
#include "import/spool/symbols.h"
#include "model/call_kind.h"

namespace stepscope {
namespace {

// A value that a newer collector may add becomes the first, which is "unknown" or "other".
template <typename Target, size_t kCount, typename Source>
Target translate_enum(Source value, const std::array<Target, kCount>& targets) {
  const auto index = static_cast<size_t>(value);
  return targets[index < kCount ? index : 0];
}

// The errors after which a context is unusable. The runtime and the driver number them alike.
bool is_device_fault(uint32_t result) {
  return result == 700 || result == 702 || result == 710 || (result >= 714 && result <= 719);
}

}  // namespace

void ActivityDecoder::begin_chunk() {
  chunk_names_.clear();
  chunk_configs_.clear();
}

void ActivityDecoder::add_name(std::string_view text) {
  auto& [raw, name] = *known_names_.try_emplace(std::string(text)).first;
  name.raw = raw;
  chunk_names_.push_back(&name);
}

ActivityDecoder::KnownName& ActivityDecoder::name_at(uint32_t id) {
  if (id >= chunk_names_.size()) throw MalformedRecord();
  return *chunk_names_[id];
}

void ActivityDecoder::add(const spool::KernelShape& shape) {
  KnownName& name = name_at(shape.name);
  if (!name.as_kernel) name.as_kernel = trace_.strings.intern(demangled(name.raw));
  chunk_configs_.push_back(trace_.kernel_configs.intern(
      {*name.as_kernel, shape.grid, shape.block, shape.registers, shape.static_shared_bytes,
       shape.dynamic_shared_bytes, shape.local_bytes_per_thread}));
}

void ActivityDecoder::add_work(const spool::GpuSpan& span, WorkKind kind, Index detail) {
  const Stream stream{frame_.pid(), frame_.device(span.device_id), span.stream_id};
  if (last_stream_ == kNoIndex || trace_.streams[last_stream_] != stream) {
    last_stream_ = trace_.streams.intern(stream);
  }
  const bool timed = span.start_ns > 0 && span.end_ns >= span.start_ns;
  trace_.work.push_back({.start_ns = timed ? frame_.time(span.start_ns) : frame_.latest_ns(),
                         .end_ns = timed ? frame_.time(span.end_ns) : frame_.latest_ns(),
                         .correlation_id = frame_.correlation(span.correlation_id),
                         .stream = last_stream_,
                         .detail = detail,
                         .graph_id = span.graph_id,
                         .kind = kind,
                         .timed = timed,
                         .source = std::exchange(node_source_, kNoIndex)});
}

void ActivityDecoder::add(const spool::Kernel& kernel) {
  if (kernel.shape >= chunk_configs_.size()) throw MalformedRecord();
  add_work(kernel.span, WorkKind::kKernel, chunk_configs_[kernel.shape]);
  if (kernel.span.graph_id == 0 && id_is_frozen(kernel.span.correlation_id)) {
    trace_.work.back().correlation_id = kNoCorrelation;
    trace_.quality.add(
        {"frozen-correlation-ids",
         "CUPTI gave one correlation id to many kernels, so their launches are unknown.", 1,
         /*records_lost=*/true});
  }
}

// It can happen to a thread that is inside a call when a profiler starts or stops.
bool ActivityDecoder::id_is_frozen(uint32_t id) {
  constexpr int64_t kMostKernelsOfOneLaunch = 16;  // One for each device.
  kernels_with_last_id_ = std::exchange(last_kernel_id_, id) == id ? kernels_with_last_id_ + 1 : 1;
  return id != 0 && kernels_with_last_id_ > kMostKernelsOfOneLaunch;
}

void ActivityDecoder::add(const spool::Transfer& transfer) {
  using enum CopyDirection;
  constexpr std::array kDirections = {CopyDirection::kUnknown, kHostToDevice, kDeviceToHost,
                                      kDeviceToDevice,         kPeerToPeer,   kHostToHost};
  constexpr std::array kMemories = {HostMemory::kUnknown, HostMemory::kPageable,
                                    HostMemory::kPinned, HostMemory::kManaged};
  const Index detail =
      trace_.transfers.intern({transfer.bytes, translate_enum(transfer.route, kDirections),
                               translate_enum(transfer.host_memory, kMemories)});
  const bool is_memset = transfer.route == spool::Route::kMemset;
  add_work(transfer.span, is_memset ? WorkKind::kMemset : WorkKind::kCopy, detail);
}

void ActivityDecoder::add(const spool::Graph& graph) {
  whole_graphs_.push_back(static_cast<Index>(trace_.work.size()));
  add_work(graph.span, WorkKind::kGraph, kNoIndex);
  trace_.quality.add({"graphs-traced-whole",
                      "Graph launches were traced whole, so their kernels are not counted.", 1});
}

// CUPTI gives no stream for a graph that a kernel launched. It holds up that of the graph which the
// host launched last.
void ActivityDecoder::finish() {
  std::ranges::stable_sort(whole_graphs_, {},
                           [&](Index graph) { return trace_.work[graph].start_ns; });
  std::map<int64_t, Index> streams_by_device;
  for (const Index index : whole_graphs_) {
    GpuWork& graph = trace_.work[index];
    const Stream& stream = trace_.streams[graph.stream];
    if (graph.correlation_id != kNoCorrelation) {
      streams_by_device[stream.device_id] = graph.stream;
    } else if (stream.stream_id == 0 && streams_by_device.contains(stream.device_id)) {
      graph.stream = streams_by_device[stream.device_id];
    }
  }
}

void ActivityDecoder::add(const spool::Call& call) {
  KnownName& name = name_at(call.name);
  if (!name.as_call) {
    name.as_call = trace_.strings.intern(plain_call_name(name.raw));
    name.call_kind = call_kind_of(name.raw);
  }
  Call& added = trace_.calls.emplace_back(
      Call{frame_.time(call.span.start_ns), frame_.host_time(call.span.end_ns),
           frame_.correlation(call.span.correlation_id), *name.as_call,
           frame_.thread(call.span.tid), name.call_kind});
  added.source = origins_.source_of_call(call.span.correlation_id);
  last_call_end_ns_ = std::max(last_call_end_ns_.value_or(added.end_ns), added.end_ns);
  if (call.result != 0) note_failure(added, call.result);
}

void ActivityDecoder::note_failure(Call& call, uint32_t result) {
  if (is_device_fault(result)) {
    trace_.quality.add({"device-fault",
                        "Calls reported a fault on the GPU, which cut its work short.", 1,
                        /*records_lost=*/true});
  }
  if (call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch) {
    call.kind = CallKind::kOther;
    trace_.quality.add({"failed-launches", "Launch calls failed, and so ran nothing.", 1});
  }
}

const Overhead& ActivityDecoder::add(const spool::Overhead& overhead) {
  constexpr std::array kKinds = {OverheadKind::kOther, OverheadKind::kSpinWait,
                                 OverheadKind::kModuleLoad, OverheadKind::kProfiler};
  return trace_.overheads.emplace_back(
      Overhead{.start_ns = frame_.time(overhead.span.start_ns),
               .end_ns = frame_.time(overhead.span.end_ns),
               .correlation_id = frame_.correlation(overhead.span.correlation_id),
               .name = trace_.strings.intern(name_at(overhead.name).raw),
               .thread = frame_.thread(overhead.span.tid),
               .kind = translate_enum(overhead.cause, kKinds)});
}

}  // namespace stepscope
