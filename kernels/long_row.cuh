#pragma once

#include "kernels/log_softmax.h"
#include "kernels/reduce.cuh"

namespace stepscope::runtime {

inline constexpr int kLongRowThreads = 512;
inline constexpr int kLineValues = 64;  // 16-bit values in a cache line.

// How a block shares out a row that may start and end anywhere: packs from its first whole cache
// line on, and the loose values at either end, one to a thread.
template <int kWidth>
struct RowSplit {
  static constexpr int kPacks = kLogSoftmaxMaxColumns / (kLongRowThreads * kWidth);

  // `first` is the row's offset from an aligned address.
  __device__ RowSplit(size_t first, int columns) {
    const int thread = threadIdx.x;
    const int head =
        min(static_cast<int>((kLineValues - first % kLineValues) % kLineValues), columns);
    packs_end = head + (columns - head) / kWidth * kWidth;
    first_column = head + thread * kWidth;
    loose_column = thread < head ? thread : packs_end + thread - head;
    has_loose = loose_column < columns;
  }

  __device__ int column(int pack) const { return first_column + pack * kLongRowThreads * kWidth; }
  __device__ bool has(int pack) const { return column(pack) < packs_end; }

  int packs_end;
  int first_column;
  int loose_column;
  bool has_loose;
};

// A thread's part of a row, read once and held in registers in 16 bits, so that two blocks fit on a
// multiprocessor and one can load while the other reduces.
template <typename T, int kWidth>
class LongRow {
 public:
  static constexpr int kPacks = RowSplit<kWidth>::kPacks;

  __device__ LongRow(const T* row, const RowSplit<kWidth>& split) {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack)
      packs_[pack] = split.has(pack) ? load_pack<kWidth>(row + split.column(pack)) : absent();
    loose_ = split.has_loose ? load<1>(row + split.loose_column) : filled<1>(-INFINITY);
  }

  __device__ Floats<kWidth> values(int pack) const { return widen(packs_[pack]); }
  __device__ Floats<1> loose() const { return loose_; }

  // This and the next are over the whole row. The whole block calls each once.
  __device__ float largest() {
    __shared__ ReductionScratch<1> scratch;
    float mine = fmaxf(kLowestFloat, loose_[0]);
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) mine = fmaxf(mine, max_of(values(pack)));
    return end_pass(reduce_row<Max>(mine, scratch));
  }

  __device__ float sum_of_exponentials(float shift) {
    __shared__ ReductionScratch<1> scratch;
    float mine = exp_of(loose_ - shift)[0];
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) mine += sum_of(exp_of(values(pack) - shift));
    return end_pass(reduce_row<Sum>(mine, scratch));
  }

 private:
  // Makes the packs depend on a pass's result without changing them. Otherwise the compiler keeps
  // their floats for the next pass, and spills registers.
  __device__ float end_pass(float result) {
    const uint32_t zero_unless_nan = result <= INFINITY ? 0 : ~0U;
#pragma unroll
    for (Pack<T, kWidth>& pack : packs_) {
      for (uint32_t& word : pack.words) word |= zero_unless_nan;
    }
    return result;
  }

  __device__ static Pack<T, kWidth> absent() {
    Pack<T, kWidth> pack;
    for (uint32_t& word : pack.words) word = narrow_pair(-INFINITY, -INFINITY, T{});
    return pack;
  }

  Pack<T, kWidth> packs_[kPacks];
  Floats<1> loose_;
};

}  // namespace stepscope::runtime
