#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "contract/spool_format.h"
#include "import/spool/origin_decoder.h"
#include "import/spool/process_frame.h"

namespace stepscope {

// Adds one process's CUPTI records to the trace. Throws MalformedRecord.
class ActivityDecoder {
 public:
  ActivityDecoder(ProcessFrame& frame, const OriginDecoder& origins)
      : frame_(frame), trace_(frame.trace()), origins_(origins) {}

  // Names and shapes last for one chunk.
  void begin_chunk();

  void add_name(std::string_view text);
  void add(const spool::KernelShape& shape);
  void expect(const spool::GraphNode& node) {
    node_source_ = origins_.source_of_node(node.node_id);
  }
  void add(const spool::Kernel& kernel);
  void add(const spool::Transfer& transfer);
  void add(const spool::Graph& graph);
  void add(const spool::Call& call);
  const Overhead& add(const spool::Overhead& overhead);

  void finish();

  // The end of the last call whose record arrived.
  std::optional<int64_t> last_call_end_ns() const { return last_call_end_ns_; }

 private:
  // A name is demangled or classified when it is first used in that way.
  struct KnownName {
    std::string_view raw;
    std::optional<StringId> as_kernel;
    std::optional<StringId> as_call;
    CallKind call_kind = CallKind::kOther;
  };

  KnownName& name_at(uint32_t id);
  void add_work(const spool::GpuSpan& span, WorkKind kind, Index detail);
  bool id_is_frozen(uint32_t id);
  void note_failure(Call& call, uint32_t result);

  std::vector<Index> whole_graphs_;
  ProcessFrame& frame_;
  Trace& trace_;
  const OriginDecoder& origins_;
  Index node_source_ = kNoIndex;  // Of the next work.
  std::unordered_map<std::string, KnownName> known_names_;
  std::vector<KnownName*> chunk_names_;
  std::vector<Index> chunk_configs_;
  uint32_t last_kernel_id_ = 0;
  int64_t kernels_with_last_id_ = 0;
  Index last_stream_ = kNoIndex;
  std::optional<int64_t> last_call_end_ns_;
};

}  // namespace stepscope
