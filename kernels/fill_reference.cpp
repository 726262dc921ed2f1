#include "kernels/fill.h"

namespace stepscope::runtime {

void compute(const Initialize<double>& op) {
  for (size_t i = 0; i < op.count; ++i) op.weights[i] = op.working[i] = op.value(i);
}

void compute(const Clear<double>& op) {
  for (size_t i = 0; i < op.count; ++i) op.values[i] = 0;
}

}  // namespace stepscope::runtime
