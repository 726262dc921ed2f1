#include "kernels/cross_entropy.cuh"

namespace stepscope::runtime {
namespace {

// Keeps every exponential in a register to save taking it again. That looks like a gain, but only
// one block then fits on a multiprocessor, and memory idles while it computes.
struct KeptSoftmax {
  __device__ KeptSoftmax(const Bf16* logits, const RowSplit<kLossWidth>& split) {
    __shared__ ReductionScratch<1> scratch;
    LongRow<Bf16, kLossWidth> row(logits, split);
    largest = row.largest();
    loose = exp_of(row.loose() - largest);
    sum = loose[0];
#pragma unroll
    for (int pack = 0; pack < RowSplit<kLossWidth>::kPacks; ++pack) {
      kept[pack] = exp_of(row.values(pack) - largest);
      sum += sum_of(kept[pack]);
    }
    sum = reduce_row<Sum>(sum, scratch);
  }

  __device__ Floats<kLossWidth> exponentials(int pack) const { return kept[pack]; }
  __device__ Floats<1> loose_exponential() const { return loose; }

  Floats<kLossWidth> kept[RowSplit<kLossWidth>::kPacks];
  Floats<1> loose;
  float largest;
  float sum;
};

// Named as in cross_entropy.cu on purpose: a profile shows one kernel that became slower.
__global__ void __launch_bounds__(kLongRowThreads, 1) log_softmax_loss(CrossEntropy<Bf16> op) {
  cross_entropy_row<KeptSoftmax>(op);
}

}  // namespace

void launch_register_heavy(const CrossEntropy<Bf16>& op, Stream stream) {
  launch_cross_entropy(log_softmax_loss, op, stream);
}

}  // namespace stepscope::runtime
