#include "analysis/kernels/kernel_catalog.h"

#include "model/names/kernel_name.h"

namespace stepscope {

KernelCatalog catalog_kernels(const Trace& trace) {
  KernelCatalog catalog;
  std::vector<Index> kind_by_name(trace.strings.size(), kNoIndex);
  for (const KernelConfig& config : trace.kernel_configs) {
    Index& kind = kind_by_name[config.name];
    if (kind == kNoIndex) {
      kind = static_cast<Index>(catalog.kinds.size());
      const std::string_view name = trace.strings[config.name];
      catalog.kinds.push_back({config.name, short_kernel_name(name), kernel_class_of(name),
                               is_cast_or_copy(name), kernel_function_name(name)});
    }
    catalog.configs.push_back({.kind = kind});
  }

  std::vector<bool> seen(catalog.configs.size());
  size_t unseen = seen.size();
  for (const GpuWork& item : trace.work) {
    if (unseen == 0) break;
    if (!item.is_kernel() || seen[item.detail]) continue;
    seen[item.detail] = true;
    --unseen;
    if (const Device* device = trace.device_of(item)) {
      catalog.configs[item.detail].occupancy = occupancy_of(trace.config_of(item), *device);
    }
  }
  return catalog;
}

}  // namespace stepscope
