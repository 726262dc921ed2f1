#include "kernels/cross_entropy.cuh"

namespace stepscope::runtime {
namespace {

// Takes each exponential twice, which costs less than the registers to keep it would.
struct RecomputedSoftmax {
  __device__ RecomputedSoftmax(const Bf16* logits, const RowSplit<kLossWidth>& split)
      : row(logits, split), largest(row.largest()), sum(row.sum_of_exponentials(largest)) {}

  __device__ Floats<kLossWidth> exponentials(int pack) const {
    return exp_of(row.values(pack) - largest);
  }
  __device__ Floats<1> loose_exponential() const { return exp_of(row.loose() - largest); }

  LongRow<Bf16, kLossWidth> row;
  float largest;
  float sum;
};

__global__ void __launch_bounds__(kLongRowThreads, 2) log_softmax_loss(CrossEntropy<Bf16> op) {
  cross_entropy_row<RecomputedSoftmax>(op);
}

}  // namespace

void launch(const CrossEntropy<Bf16>& op, Stream stream) {
  launch_cross_entropy(log_softmax_loss, op, stream);
}

}  // namespace stepscope::runtime
