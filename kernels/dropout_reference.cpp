#include "kernels/dropout.h"

namespace stepscope::runtime {

void compute(const Dropout<double>& op) {
  const DropoutMask mask(op.site);
  for (size_t i = 0; i < static_cast<size_t>(op.rows) * op.columns; ++i)
    op.values[i] *= mask.factor(i);
}

}  // namespace stepscope::runtime
