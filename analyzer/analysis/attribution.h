#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/focus.h"

namespace stepscope {

// The launches of one kernel that multiplied matrices of one known size.
struct SizedProduct {
  Index kind = 0;
  std::array<int64_t, 3> mnk{};
  std::optional<int> element_bytes;
  double launches = 0;  // Per step, as is the time.
  double ns = 0;
  Index example = 0;
};

// Who launched the kernels, and what they had to do. It comes from a sample of the steps.
struct Attribution {
  // By kind; empty for kernels outside the sample.
  std::vector<std::string> launched_by;
  std::vector<std::optional<Throughput>> throughput;

  std::vector<Operation> operations;
  std::vector<SizedProduct> products;
};

// Throws Error if a rule's pattern is malformed or matches no kernel.
Attribution attribute_kernels(const Focus& focus, const std::vector<BytesRule>& rules);

}  // namespace stepscope
