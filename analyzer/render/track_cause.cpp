#include "render/track_cause.h"

#include <cctype>

#include "base/units.h"

namespace stepscope {

Table blamed_kernel_table(const Cause& cause) {
  Table table({{"Kernel", ColumnKind::kName},
               {"Before"},
               {"After"},
               {"Per step"},
               {"What changed", ColumnKind::kName}});
  for (const BlamedKernel& kernel : cause.kernels) {
    const double delta_ns = kernel.ns.candidate - kernel.ns.base;
    table.add_row({kernel.name,
                   format_duration(kernel.ns.base),
                   format_duration(kernel.ns.candidate),
                   {(delta_ns > 0 ? "+" : "") + format_duration(delta_ns),
                    delta_ns > 0 ? Tone::kBad : Tone::kGood},
                   kernel.cause});
  }
  return table;
}

std::string format_shift(double before, double after) {
  const auto change = relative_change(before, after);
  return change ? format_change(*change) : "new";
}

std::string capitalized_label(size_t metric) {
  std::string label(kTrackedMetrics[metric].label);
  label[0] = static_cast<char>(std::toupper(label[0]));
  return label;
}

}  // namespace stepscope
