#include "model/nvtx_operators.h"

#include <optional>

namespace stepscope {
namespace {

struct NvtxOperator {
  StringId name = kEmptyString;
  StringId shapes = kEmptyString;
  RangeKind kind = RangeKind::kOperator;
};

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

std::optional<NvtxOperator> parse_nvtx_operator(std::string_view label, StringPool& strings) {
  const size_t cut = find_first_nvtx_field(label);
  if (cut == std::string_view::npos || cut == 0) return std::nullopt;
  const std::string_view name = label.substr(0, cut);
  const std::string_view fields = label.substr(cut);
  return NvtxOperator{strings.intern(name), strings.intern(nvtx_shapes_in(fields)),
                      nvtx_kind_of(name, fields)};
}

}  // namespace

void read_nvtx_operators(Trace& trace) {
  std::vector<bool> plain(trace.strings.size());
  for (Range& range : trace.ranges) {
    if (range.kind != RangeKind::kNested || plain[range.name]) continue;
    const auto parsed = parse_nvtx_operator(trace.strings[range.name], trace.strings);
    plain[range.name] = !parsed;
    if (!parsed) continue;
    range.name = parsed->name;
    range.kind = parsed->kind;
    if (parsed->shapes == kEmptyString) continue;
    RangeDetail detail =
        range.detail == kNoIndex ? RangeDetail() : trace.range_details[range.detail];
    detail.shapes = parsed->shapes;
    range.detail = trace.range_details.intern(detail);
  }
}

}  // namespace stepscope
