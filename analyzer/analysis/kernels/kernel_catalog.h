#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/kernels/occupancy.h"
#include "model/names/kernel_class.h"
#include "model/trace.h"

namespace stepscope {

// What follows from a kernel's name.
struct KernelKind {
  StringId name = kEmptyString;
  std::string short_name;
  KernelClass kernel_class = KernelClass::kOther;
  bool cast_or_copy = false;
  std::string function;  // The bare identifier.
};

// What follows from a KernelConfig, on the device that first ran it.
struct ConfigFacts {
  Index kind = 0;  // Into KernelCatalog::kinds.
  std::optional<Occupancy> occupancy;
};

struct KernelCatalog {
  std::vector<KernelKind> kinds;     // One for each name.
  std::vector<ConfigFacts> configs;  // Parallel to the trace's kernel_configs.

  const KernelKind& kind_of_config(Index config) const { return kinds[configs[config].kind]; }
  const KernelKind& kind_of(const GpuWork& kernel) const { return kind_of_config(kernel.detail); }
  bool is_collective(const GpuWork& item) const {
    return item.is_kernel() && kind_of(item).kernel_class == KernelClass::kCollective;
  }
};

KernelCatalog catalog_kernels(const Trace& trace);

}  // namespace stepscope
