#include "kernels/cross_entropy.cuh"

namespace stepscope::runtime {
namespace {

__device__ __attribute__((noinline)) float exp_in_double(float value, float shift) {
  return static_cast<float>(exp(static_cast<double>(value) - shift));
}

// The cautious way: the row is widened once and kept, and exponentials are taken in double. Only
// one block then fits on a multiprocessor, so nothing hides the latency of that arithmetic.
struct WidenedSoftmax {
  __device__ WidenedSoftmax(const Bf16* logits, const RowSplit<kLossWidth>& split) {
    __shared__ ReductionScratch<1> scratch;
    LongRow<Bf16, kLossWidth> row(logits, split);
    largest = row.largest();
    loose = row.loose();
    sum = loose_exponential()[0];
#pragma unroll
    for (int pack = 0; pack < RowSplit<kLossWidth>::kPacks; ++pack) {
      kept[pack] = row.values(pack);
#pragma unroll
      for (int lane = 0; lane < kLossWidth; ++lane) {
        kept[pack][lane] -= largest;
        sum += exp_in_double(kept[pack][lane], 0);
      }
    }
    sum = reduce_row<Sum>(sum, scratch);
    log_sum = logf(sum);
  }

  __device__ Floats<kLossWidth> exponentials(int pack) const {
    Floats<kLossWidth> result;
#pragma unroll
    for (int lane = 0; lane < kLossWidth; ++lane) {
      result[lane] = exp_in_double(kept[pack][lane], log_sum) * sum;
    }
    return result;
  }
  __device__ Floats<1> loose_exponential() const { return exp_of(loose - largest); }

  Floats<kLossWidth> kept[RowSplit<kLossWidth>::kPacks];
  Floats<1> loose;
  float largest;
  float sum;
  float log_sum;
};

// Named as in cross_entropy.cu on purpose: a profile shows one kernel that became slower.
__global__ void __launch_bounds__(kLongRowThreads, 1) log_softmax_loss(CrossEntropy<Bf16> op) {
  cross_entropy_row<WidenedSoftmax>(op);
}

}  // namespace

void launch_register_heavy(const CrossEntropy<Bf16>& op, Stream stream) {
  launch_cross_entropy(log_softmax_loss, op, stream);
}

}  // namespace stepscope::runtime
