#include "steps/infer/kernel_sequence.h"

#include <algorithm>
#include <map>
#include <utility>

#include "model/names/kernel_class.h"

namespace stepscope {
namespace {

KernelRole role_named(std::string_view name) {
  const KernelClass kernel_class = kernel_class_of(name);
  if (kernel_class == KernelClass::kAttention) return KernelRole::kAttention;
  return kernel_class == KernelClass::kGemm && !is_library_helper(name) ? KernelRole::kProduct
                                                                        : KernelRole::kOther;
}

class SymbolTable {
 public:
  SymbolTable(const Trace& trace, KernelSequence& sequence)
      : trace_(&trace), sequence_(&sequence), by_name_(trace.strings.size(), kNoIndex) {}

  Symbol symbol_of(const GpuWork& item) {
    const bool named = item.is_kernel();
    Symbol& symbol = named ? by_name_[trace_->config_of(item).name]
                           : by_graph_.try_emplace(item.graph_id, kNoIndex).first->second;
    if (symbol == kNoIndex) {
      symbol = static_cast<Symbol>(sequence_->symbol_count());
      const std::string_view name = named ? trace_->name_of(item) : "";
      sequence_->hints.push_back(optimizer_hint_in(name));
      sequence_->roles.push_back(role_named(name));
    }
    return symbol;
  }

 private:
  const Trace* trace_;
  KernelSequence* sequence_;
  std::vector<Symbol> by_name_;
  std::map<uint32_t, Symbol> by_graph_;
};

// Threads that drive several devices interleave differently each time, so follow only one.
std::vector<bool> streams_of_busiest_device(const Trace& trace, int64_t pid) {
  std::vector<size_t> work_by_stream(trace.streams.size());
  for (const GpuWork& item : trace.work) ++work_by_stream[item.stream];
  std::map<int64_t, size_t> work_by_device;
  for (Index stream = 0; stream < trace.streams.size(); ++stream) {
    if (trace.streams[stream].pid != pid) continue;
    work_by_device[trace.streams[stream].device_id] += work_by_stream[stream];
  }
  const auto busiest =
      std::ranges::max_element(work_by_device, {}, [](const auto& entry) { return entry.second; });
  std::vector<bool> followed;
  for (const Stream& stream : trace.streams) {
    followed.push_back(stream.pid == pid && stream.device_id == busiest->first);
  }
  return followed;
}

std::vector<int64_t> sync_starts_ns(const Trace& trace, int64_t pid) {
  std::vector<int64_t> starts_ns;
  for (const Call& call : trace.calls) {
    if (call.kind == CallKind::kSync && trace.pid_of(call) == pid)
      starts_ns.push_back(call.start_ns);
  }
  return starts_ns;
}

}  // namespace

OptimizerHint optimizer_hint_in(std::string_view name) {
  static const Regex kOptimizer("adam|sgd|rmsprop|adagrad|adafactor|lamb[^d]|optimizer",
                                Regex::Case::kIgnore);
  if (kOptimizer.found_in(name)) return OptimizerHint::kOptimizer;
  return name.find("multi_tensor") != std::string_view::npos ? OptimizerHint::kManyTensors
                                                             : OptimizerHint::kNone;
}

std::optional<KernelSequence> with_one_name_for_each_role(const KernelSequence& sequence) {
  constexpr std::ptrdiff_t kFewestSyncs = 6;
  const auto follows_wait = [](uint8_t signs) {
    return (signs & (kAfterSync | kAfterDownload)) != 0;
  };
  const std::vector<KernelRole>& roles = sequence.roles;
  if (std::ranges::count(roles, KernelRole::kProduct) < 2 ||
      std::ranges::count(roles, KernelRole::kAttention) < 2 ||
      std::ranges::count_if(sequence.signs, follows_wait) < kFewestSyncs)
    return std::nullopt;
  std::map<KernelRole, Symbol> first_of_role;
  KernelSequence merged = sequence;
  for (Symbol& symbol : merged.symbols) {
    if (roles[symbol] != KernelRole::kOther)
      symbol = first_of_role.try_emplace(roles[symbol], symbol).first->second;
  }
  return merged;
}

uint8_t sign_of_copy(const Trace& trace, const GpuWork& item) {
  if (item.kind != WorkKind::kCopy) return 0;
  const CopyDirection direction = trace.transfers[item.detail].direction;
  if (direction == CopyDirection::kHostToDevice) return kAfterUpload;
  return direction == CopyDirection::kDeviceToHost ? kAfterDownload : 0;
}

KernelSequence kernel_sequence_of(const Trace& trace, const LaunchOrder& order, int64_t pid,
                                  const std::vector<bool>& left_out) {
  KernelSequence sequence{.pid = pid, .time_before_ns = {0}};
  sequence.symbols.reserve(order.work.size());
  sequence.signs.reserve(order.work.size());
  sequence.order_positions.reserve(order.work.size());
  sequence.time_before_ns.reserve(order.work.size() + 1);

  SymbolTable table(trace, sequence);
  const std::vector<bool> followed = streams_of_busiest_device(trace, pid);
  const std::vector<int64_t> syncs_ns = sync_starts_ns(trace, pid);
  auto next_sync = syncs_ns.begin();
  Index previous_call = kNoIndex;
  uint8_t signs = 0;
  for (Index position = 0; position < order.work.size(); ++position) {
    const GpuWork& item = trace.work[order.work[position]];
    if (!followed[item.stream] || left_out[position]) continue;
    signs |= sign_of_copy(trace, item);
    if (!item.is_kernel() && item.kind != WorkKind::kGraph) continue;

    for (; next_sync != syncs_ns.end() && *next_sync < launch_ns(trace, item); ++next_sync) {
      signs |= kAfterSync;
    }
    if (item.call != kNoIndex && item.call == previous_call) {
      signs = kInsideLaunch;
    } else if (item.call != kNoIndex && trace.calls[item.call].kind == CallKind::kGraphLaunch) {
      signs |= kStartsGraph;
    }
    previous_call = item.call;
    sequence.symbols.push_back(table.symbol_of(item));
    sequence.signs.push_back(std::exchange(signs, 0));
    sequence.order_positions.push_back(position);
    sequence.time_before_ns.push_back(sequence.time_before_ns.back() + item.duration_ns());
  }
  return sequence;
}

}  // namespace stepscope
