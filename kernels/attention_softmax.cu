#include "kernels/attention_softmax.h"
#include "kernels/reduce.cuh"

namespace stepscope::runtime {
namespace {

// A row lives in the registers of kLanes lanes, as kPacks packs each. Packs of four keep the stores
// of floats as well coalesced as those of halves.
template <int kPackWidth, int kRowLanes, int kLanePacks>
struct KeyLayout {
  static constexpr int kWidth = kPackWidth;
  static constexpr int kLanes = kRowLanes;
  static constexpr int kPacks = kLanePacks;
  static constexpr int kKeys = kWidth * kLanes * kPacks;

  __device__ static int row() {
    return blockIdx.x * (kFlatBlockThreads / kLanes) + threadIdx.x / kLanes;
  }
  __device__ static int key(int pack) { return (pack * kLanes + threadIdx.x % kLanes) * kWidth; }
};

using FewKeys = KeyLayout<4, 8, 4>;
using ManyKeys = KeyLayout<4, 32, 4>;
using OddKeys = KeyLayout<1, 32, 16>;
static_assert(ManyKeys::kKeys == kAttentionMaxKeys && OddKeys::kKeys == kAttentionMaxKeys);

template <int kWidth>
__device__ void store_kept(uint8_t* target, const Floats<kWidth>& factors) {
  uint32_t flags = 0;
  for (int i = 0; i < kWidth; ++i) flags |= factors[i] > 0 ? 1U << (8 * i) : 0;
  if constexpr (kWidth == 4) {
    *reinterpret_cast<uint32_t*>(target) = flags;
  } else {
    *target = static_cast<uint8_t>(flags);
  }
}

template <typename Layout, typename T, typename Probability>
__global__ void __launch_bounds__(kFlatBlockThreads)
    attention_softmax(AttentionSoftmax<T, Probability> op) {
  constexpr int kWidth = Layout::kWidth;
  const int row = Layout::row();
  const int keys = row < op.rows ? op.keys : 0;  // Spare lanes still take part in the shuffles.
  const size_t first = static_cast<size_t>(row) * op.keys;
  const float* bias = op.key_bias + static_cast<size_t>(row / op.rows_per_sequence) * op.keys;

  Pack<T, kWidth> scores[Layout::kPacks] = {};
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    const int key = Layout::key(pack);
    if (key < keys) scores[pack] = load_pack<kWidth>(op.scores + first + key);
  }
  const DropoutMask mask(op.dropout);
  Floats<kWidth> values[Layout::kPacks];
  float largest = kLowestFloat;
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    const int key = Layout::key(pack);
    values[pack] = widen(scores[pack]) * op.scale +
                   (key < keys ? load<kWidth>(bias + key) : filled<kWidth>(-INFINITY));
    largest = fmaxf(largest, max_of(values[pack]));
  }
  largest = reduce_lanes<Max, Layout::kLanes>(largest);
  float sum = 0;
#pragma unroll
  for (Floats<kWidth>& each : values) {
    each = exp_of(each - largest);
    sum += sum_of(each);
  }
  sum = reduce_lanes<Sum, Layout::kLanes>(sum);
  const float inverse_sum = sum == 0 ? 0 : fast_reciprocal(sum);
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    if (Layout::key(pack) >= keys) break;
    const size_t offset = first + Layout::key(pack);
    const Floats<kWidth> probabilities = values[pack] * inverse_sum;
    const Floats<kWidth> factors = dropout_factors<kWidth>(mask, offset);
    store(op.probabilities + offset, probabilities);
    store(op.output + offset, probabilities * factors);
    if (op.kept) store_kept(op.kept + offset, factors);
  }
}

template <typename Layout>
__global__ void __launch_bounds__(kFlatBlockThreads)
    attention_softmax_backward(AttentionSoftmaxBackward<Bf16> op) {
  constexpr int kWidth = Layout::kWidth;
  const AttentionSoftmax<Bf16>& forward = op.forward;
  const int row = Layout::row();
  const int keys = row < forward.rows ? forward.keys : 0;
  const size_t first = static_cast<size_t>(row) * forward.keys;

  Pack<Bf16, kWidth> probabilities[Layout::kPacks] = {};
  Pack<Bf16, kWidth> incoming[Layout::kPacks] = {};
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    const int key = Layout::key(pack);
    if (key >= keys) continue;
    probabilities[pack] = load_pack<kWidth>(forward.probabilities + first + key);
    incoming[pack] = load_pack<kWidth>(op.gradient + first + key);
  }
  const DropoutMask mask(forward.dropout);
  Floats<kWidth> gradients[Layout::kPacks];
  float expected = 0;
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    const size_t offset = first + Layout::key(pack);
    gradients[pack] = widen(incoming[pack]) * dropout_factors<kWidth>(mask, offset);
    expected += sum_of(gradients[pack] * widen(probabilities[pack]));
  }
  expected = reduce_lanes<Sum, Layout::kLanes>(expected);
#pragma unroll
  for (int pack = 0; pack < Layout::kPacks; ++pack) {
    if (Layout::key(pack) >= keys) break;
    store(op.gradient + first + Layout::key(pack),
          (gradients[pack] - expected) * widen(probabilities[pack]) * forward.scale);
  }
}

// Calls `launch_for` with the fastest layout that holds the row.
template <typename Launcher>
void with_key_layout(int keys, Launcher launch_for) {
  require_columns_within(keys, kAttentionMaxKeys, "the attention softmax");
  if (keys % 4 != 0) {
    launch_for(OddKeys{});
  } else if (keys <= FewKeys::kKeys) {
    launch_for(FewKeys{});
  } else {
    launch_for(ManyKeys{});
  }
}

template <typename T, typename Probability>
void launch_attention_softmax(const AttentionSoftmax<T, Probability>& op, Stream stream) {
  with_key_layout(op.keys, [&](auto layout) {
    using Layout = decltype(layout);
    launch_flat(attention_softmax<Layout, T, Probability>,
                static_cast<size_t>(op.rows) * Layout::kLanes, stream, op);
  });
}

}  // namespace

void launch(const AttentionSoftmax<Bf16>& op, Stream stream) {
  launch_attention_softmax(op, stream);
}

void launch(const AttentionSoftmax<Half, float>& op, Stream stream) {
  launch_attention_softmax(op, stream);
}

void launch(const AttentionSoftmaxBackward<Bf16>& op, Stream stream) {
  with_key_layout(op.forward.keys, [&](auto layout) {
    using Layout = decltype(layout);
    launch_flat(attention_softmax_backward<Layout>,
                static_cast<size_t>(op.forward.rows) * Layout::kLanes, stream, op);
  });
}

}  // namespace stepscope::runtime
