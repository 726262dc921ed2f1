#include <algorithm>

#include "base/regex.h"
#include "model/names/kernel_name.h"
#include "summary/kernel_sequence.h"

namespace stepscope {
namespace {

std::optional<int32_t> if_known(int32_t value) {
  return value == kUnknown ? std::nullopt : std::optional(value);
}

bool is_ordinal_mark(char character) {
  return character == '_' || character == '.';
}

// Where a run of "_14" or ".3" that starts at `start` ends.
size_t end_of_ordinals(std::string_view name, size_t start) {
  size_t end = start;
  while (end < name.size() && is_ordinal_mark(name[end])) {
    const size_t after = std::min(name.find_first_not_of("0123456789", end + 1), name.size());
    const bool is_whole_word = after == name.size() || is_ordinal_mark(name[after]) ||
                               name[after] == '(' || name[after] == '<';
    if (after == end + 1 || !is_whole_word) break;
    end = after;
  }
  return end;
}

}  // namespace

KernelFacts facts_from_name(std::string name) {
  KernelFacts facts{.short_name = short_kernel_name(name),
                    .canonical_name = canonical_kernel_name(name),
                    .kernel_class = kernel_class_of(name)};
  facts.name = std::move(name);
  return facts;
}

std::vector<KernelFacts> facts_of_configs(const Trace& trace, const KernelCatalog& catalog) {
  std::vector<KernelFacts> of_kinds;
  of_kinds.reserve(catalog.kinds.size());
  for (const KernelKind& kind : catalog.kinds) {
    const std::string_view name = trace.strings[kind.name];
    of_kinds.push_back(
        {std::string(name), kind.short_name, canonical_kernel_name(name), kind.kernel_class});
  }
  std::vector<KernelFacts> all;
  all.reserve(catalog.configs.size());
  for (Index index = 0; index < catalog.configs.size(); ++index) {
    const KernelConfig& config = trace.kernel_configs[index];
    KernelFacts& facts = all.emplace_back(of_kinds[catalog.configs[index].kind]);
    facts.grid = config.grid;
    facts.block = config.block;
    facts.registers = if_known(config.registers);
    facts.local_bytes = if_known(config.local_bytes_per_thread);
    if (config.static_shared_bytes != kUnknown || config.dynamic_shared_bytes != kUnknown) {
      facts.shared_bytes =
          std::max(config.static_shared_bytes, 0) + std::max(config.dynamic_shared_bytes, 0);
    }
    if (const std::optional<Occupancy>& occupancy = catalog.configs[index].occupancy) {
      facts.occupancy = occupancy->fraction;
      if (occupancy->limit != OccupancyLimit::kNone) {
        facts.occupancy_limit = name_of(occupancy->limit);
      }
    }
  }
  return all;
}

std::string without_ordinal(std::string_view name) {
  // nvFuser numbers the fusion, its shapes, its runtime and its segment, or just the kernel.
  static const Regex nvfuser(R"((nvfuser_\w+?)_f\d+_c\d+_r\d+_g\d+|(CudaCodeGen::kernel)\d+)");
  if (name.find("nvfuser_") != std::string::npos || name.find("CudaCodeGen") != std::string::npos)
    return nvfuser.replace_all(std::string(name), R"(\1\2)");
  std::string stem;
  for (size_t at = 0; at < name.size();) {
    const size_t end = end_of_ordinals(name, at);
    // A number within a name is mostly a size, but IREE and XLA put their ordinals there.
    const bool is_ordinal = end > at && at > 0 &&
                            (end == name.size() || !is_ordinal_mark(name[end]) ||
                             stem.ends_with("dispatch") || stem.ends_with("fusion"));
    if (is_ordinal) {
      at = end;
    } else {
      stem += name[at++];
    }
  }
  return stem;
}

}  // namespace stepscope
