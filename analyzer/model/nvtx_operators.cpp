#include "model/nvtx_operators.h"

namespace stepscope {
namespace {

// Which fields there are depends on the version of PyTorch and on record_shapes.
size_t find_first_nvtx_field(std::string_view label) {
  for (size_t at = label.find(", "); at != std::string_view::npos; at = label.find(", ", at + 1)) {
    for (const std::string_view field : {"seq = ", "op_id = ", "sizes = [", "stashed seq = "}) {
      if (label.substr(at + 2).starts_with(field)) return at;
    }
  }
  return std::string_view::npos;
}

std::string nvtx_shapes_in(std::string_view fields) {
  constexpr std::string_view kField = ", sizes = ";
  const size_t at = fields.find(kField);
  if (at == std::string_view::npos) return {};
  std::string shapes;
  int depth = 0;
  for (const char byte : fields.substr(at + kField.size())) {
    if (byte == ' ') continue;
    if (std::string_view("[],-0123456789").find(byte) == std::string_view::npos) break;
    shapes += byte;
    depth += byte == '[' ? 1 : byte == ']' ? -1 : 0;
    if (depth <= 0) return shapes.starts_with("[[") ? shapes : std::string();
  }
  return {};
}

// emit_nvtx gives the same fields to what the user marks with record_function.
RangeKind nvtx_kind_of(std::string_view name, std::string_view fields) {
  if (name.starts_with("ProfilerStep#")) return RangeKind::kStep;
  const bool is_operator = name.find("::") != std::string_view::npos ||
                           name.find("Backward") != std::string_view::npos ||
                           fields.find("seq = ") != std::string_view::npos ||
                           fields.find("sizes = [[") != std::string_view::npos;
  return is_operator ? RangeKind::kOperator : RangeKind::kNested;
}

// Returns false, and changes nothing, if the label is not one of emit_nvtx's.
bool read_operator_label(Range& range, std::string_view label, Trace& trace) {
  const size_t cut = find_first_nvtx_field(label);
  if (cut == std::string_view::npos || cut == 0) return false;
  const std::string_view name = label.substr(0, cut);
  const std::string_view fields = label.substr(cut);
  range.name = trace.strings.intern(name);
  range.kind = nvtx_kind_of(name, fields);
  if (const std::string shapes = nvtx_shapes_in(fields); !shapes.empty()) {
    RangeDetail detail =
        range.detail == kNoIndex ? RangeDetail() : trace.range_details[range.detail];
    detail.shapes = trace.strings.intern(shapes);
    range.detail = trace.range_details.intern(detail);
  }
  return true;
}

}  // namespace

void read_nvtx_operators(Trace& trace) {
  std::vector<bool> plain(trace.strings.size());
  for (Range& range : trace.ranges) {
    const StringId label = range.name;
    if (range.kind != RangeKind::kNested || plain[label]) continue;
    plain[label] = !read_operator_label(range, trace.strings[label], trace);
  }
}

void name_nvtx_range(Range& range, std::string_view label, Trace& trace) {
  if (range.kind == RangeKind::kNested && read_operator_label(range, label, trace)) return;
  range.name = trace.strings.intern(label);
}

}  // namespace stepscope
