#include "model/names/kernel_class.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "model/names/kernel_name.h"

namespace stepscope {
namespace {

// A name prepared for matching, whatever its style of joining words.
class NameWords {
 public:
  explicit NameWords(std::string_view text) {
    unsigned char previous = 0;
    for (const unsigned char character : text) {
      const bool starts_word = (std::isupper(character) && std::islower(previous)) ||
                               !std::isdigit(character) != !std::isdigit(previous);
      if ((starts_word || !std::isalnum(character)) && words_.back() != '_') words_ += '_';
      if (std::isalnum(character)) {
        words_ += static_cast<char>(std::tolower(character));
        letters_ += words_.back();
      }
      previous = character;
    }
    words_ += '_';
  }

  // Clues are separated by spaces. One with an underscore must match at those word boundaries;
  // any other may match anywhere, across words too.
  bool has(std::string_view clues) const {
    for (size_t start = 0; start < clues.size();) {
      const size_t end = std::min(clues.find(' ', start), clues.size());
      const std::string_view clue = clues.substr(start, end - start);
      const std::string& text = clue.find('_') == std::string_view::npos ? letters_ : words_;
      if (text.find(clue) != std::string::npos) return true;
      start = end + 1;
    }
    return false;
  }

 private:
  std::string words_ = "_";
  std::string letters_;
};

// Parameter and configuration types would mislead, so only the short name counts.
NameWords function_words_of(std::string_view name) {
  return NameWords(short_kernel_name(name));
}

// A library has kernels of every class, so its namespace only speaks where the function does not.
NameWords telling_words_of(std::string_view name) {
  const std::string canonical = canonical_kernel_name(name);
  const size_t scope_end = canonical.rfind("::", canonical.find('<'));
  const std::string scope = scope_end == std::string::npos || canonical.starts_with("fbgemm")
                                ? ""
                                : canonical.substr(0, scope_end);
  return NameWords(scope + " " + short_kernel_name(name));
}

struct ClassRule {
  KernelClass kernel_class;
  std::string_view clues;
  std::string_view unless;
};

constexpr std::string_view kLayoutClues =
    "nchwtonhwc nhwctonchw nchw2cnhw cnhw2nchw batchedtranspose tensortransform";

// These libraries do nothing but communicate, whatever a kernel of theirs is called.
constexpr ClassRule kCommunicationLibraries{
    KernelClass::kCollective,
    "_nccl _rccl _msccl nvshmem rocshmem userbuffers _on_stream_kernel_ quickreduce _deep_ep_ "
    "_dpsk_ep_ _hybrid_ep_ _ep_dispatch_ _ep_combine_",
    "layout"};

// The first match counts.
constexpr auto kClassRules = std::to_array<ClassRule>({
    {KernelClass::kCollective,
     "crossdevicereduce allreduce allgather reducescatter alltoall all2all _a_2_a_ _multimem_",
     "_block_ _warp_ _small_"},
    {KernelClass::kElementwise, "rotary _rope_ _mrope_", "flashfwd flashattn _fmha"},
    // They move keys and values into their cache.
    {KernelClass::kElementwise,
     "andcache storekv appendpagedkv kvbuffer kvindices updatekvcache _copy_blocks_ _swap_blocks_"},
    {KernelClass::kElementwise, kLayoutClues},
    {KernelClass::kAttention,
     "_flash_ _fmha _sdpa_ _mha_ _mla_ _mqa_ _xqa_ _pa_ computedotdoo convertdq scaleddotproduct "
     "flashattn flashmla withpagedkv withraggedkv withkvcache _merge_state _fwd_kernel_stage_ "
     "_grouped_kernel_stage_ gateddelta selectivescan selectivestate chunkscan chunkstate"},
    {KernelClass::kNormalization,
     "layernorm batchnorm rmsnorm groupnorm instancenorm _bn_fw_ _bn_bw_ gammabeta rowwisemoments "
     "computegradinput _ln_fwd_ _ln_bwd_",
     "gemm matmul"},
    {KernelClass::kAttention, "attention _attn", "softmax _mask_ _heads_ transpose permute"},
    {KernelClass::kConvolution,
     "_conv_ convol depthwise winograd scudnn hcudnn s884cudnn s1688cudnn "
     "s16816cudnn _igemm_fwd_ _igemm_bwd_ _igemm_wrw_ im2col im2d2col col2im _fft_2_d_ _cask_ "
     "_cudnn_cnn_ "
     "bwdweight implicitgemm _miopen_sp_"},
    {KernelClass::kGemm,
     "gemm _gemv matmul nvjet _cijk_ splitkreduce reducesplitk _dot_kernel_ _bmm_ _mm_ cublas "
     "_mul_mat_ marlin _mmt_ _epilogue_global_ _reduce_1_block_ machete _fused_moe_kernel _fmoe_ "
     "_moe_wna_ _gmm_ wvsplitk wvspltk _bgmv _sgmv lorashrink loraexpand"},
    // A mixture of experts picks experts for its tokens, sorts them and brings them back.
    {KernelClass::kReduction,
     "moealign moesorting experttokens _routing topkgating fusedgate _router_ expertfirsttoken "
     "expertoffsets",
     "memset finalize"},
    {KernelClass::kEmbedding,
     "_unpermute moepermute expandinputrows finalizemoe _ep_scatter_ _ep_gather_ _reorder_triton_ "
     "sortchunks"},
    // cuDNN's words for the three passes, which other kernels borrow.
    {KernelClass::kConvolution, "_fprop _dgrad _wgrad", "_linear_ _dense_ _bias_ embed softmax"},
    {KernelClass::kSoftmax, "softmax crossentropy _xentropy"},
    {KernelClass::kEmbedding,
     "embed indexselect vectorizedgather computegradweight sumandscatter partialsegment "
     "partialspersegment partialtosegment indexingbackward linearizeindex boundscheckindices"},
    {KernelClass::kOptimizer,
     "_adam adagrad _sgd _lamb_ _lion_ rmsprop optimizer _foreach_ multitensorapply"},
    {KernelClass::kNormalization, "_norm_ _normaliz", "_reduce_"},
    {KernelClass::kElementwise,
     "_vectorized_ _unrolled_ _strided_ _random_ elementwise elemwise pointwise"},
    {KernelClass::kReduction,
     "_reduc _sum_ _sums_ colsum rowsum _mean_ argmax argmin _topk _top_k_ _scan_ _pool_ _pooling "
     "nllloss nllcriterion _loss_ _variance_ _row_max_ _amax_ sampling _top_p_ _gumbel_ cumsum",
     "radixsort"},
    {KernelClass::kEmbedding, "_gather_ _scatter_"},
    {KernelClass::kElementwise,
     "dropout _gelu _relu _silu swiglu sigmoid _tanh _bias_ _add_ _sub_ _subtract_ _mul_ "
     "_multiply_ _div_ _divide_ _scale _exp_ _sqrt_ _rsqrt_ _fill _cast_ _convert _copy memcpy "
     "memset transpose _permute _concat _loop_ _unary_ _binary_ _map_ axpy _mask_ _broadcast_ "
     "_pad_ _residual_ subtensorop _split_heads_ _merge_heads_ _quant _dequant _requant geglu "
     "_glu_ eigenmetakernel "
     "_activation_ _act_ swizzle _penalt bitmask"},
});

// nvFuser names a kernel after its scheduler, and its older releases only number them.
std::optional<KernelClass> class_of_nvfuser_kernel(std::string_view name, const NameWords& words) {
  if (name.find("nvfuser_") == std::string_view::npos &&
      name.find("CudaCodeGen::kernel") == std::string_view::npos)
    return {};
  if (words.has("_persistent_")) return KernelClass::kNormalization;
  if (words.has("_reduction_")) return KernelClass::kReduction;
  return words.has("_matmul_") ? KernelClass::kGemm : KernelClass::kElementwise;
}

// Inductor lists every operator that a kernel's inputs came from, so its own tag counts for more.
std::optional<KernelClass> class_of_inductor_kernel(std::string_view name, const NameWords& words) {
  if (name.starts_with("triton_for_")) return KernelClass::kOptimizer;
  if (name.starts_with("triton_tem_")) {
    if (words.has("attention")) return KernelClass::kAttention;
    return words.has("convolution") ? KernelClass::kConvolution : KernelClass::kGemm;
  }
  const bool pointwise = name.starts_with("triton_poi_");
  if (!pointwise && !name.starts_with("triton_per_") && !name.starts_with("triton_red_")) return {};
  if (!pointwise && words.has("softmax")) return KernelClass::kSoftmax;
  if (!pointwise && words.has("_norm_ _rsqrt_")) return KernelClass::kNormalization;
  if (words.has("embedding")) return KernelClass::kEmbedding;
  return pointwise ? KernelClass::kElementwise : KernelClass::kReduction;
}

// Whether a compiler fused nothing but conversions and views into the kernel.
bool fuses_only_copies(std::string_view name) {
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"", "triton", "poi", "fused", "loop", "input", "wrapped", "fusion", "to", "copy", "clone",
       "view", "unsafe", "transpose", "permute", "t", "expand", "convert", "bitcast"});
  for (size_t start = 0; start < name.size();) {
    const size_t end = std::min(name.find('_', start), name.size());
    const std::string_view word = name.substr(start, end - start);
    const bool is_number = word.find_first_not_of("0123456789") == std::string_view::npos;
    if (!is_number && std::ranges::find(kHarmless, word) == kHarmless.end()) return false;
    start = end + 1;
  }
  return true;
}

}  // namespace

std::string_view name_of(KernelClass kernel_class) {
  constexpr std::array<std::string_view, kKernelClassCount> kNames{
      "gemm",        "convolution", "attention", "softmax",    "normalisation", "reduction",
      "elementwise", "embedding",   "optimizer", "collective", "other"};
  return kNames[static_cast<size_t>(kernel_class)];
}

KernelClass kernel_class_of(std::string_view name) {
  const NameWords words = telling_words_of(name);
  if (const auto kernel_class = class_of_inductor_kernel(name, words)) return *kernel_class;
  if (const auto kernel_class = class_of_nvfuser_kernel(name, words)) return *kernel_class;
  if (words.has(kCommunicationLibraries.clues) && !words.has(kCommunicationLibraries.unless))
    return KernelClass::kCollective;
  // SGLang's attention for a prefill.
  if (name == "_fwd_kernel") return KernelClass::kAttention;
  for (const NameWords& telling : {function_words_of(name), words}) {
    for (const ClassRule& rule : kClassRules) {
      if (telling.has(rule.clues) && !telling.has(rule.unless)) return rule.kernel_class;
    }
  }
  return KernelClass::kOther;
}

bool is_cast_or_copy(std::string_view name) {
  const NameWords words = telling_words_of(name);
  if (words.has(kLayoutClues)) return true;
  if (!words.has("_cast_ _convert _copy_ _clone_ memcpy _transpose_ _permute_ _heads_"))
    return false;
  if (words.has("_triton_ _fusion_")) return fuses_only_copies(name);
  return !words.has("_bias_ _add_ _gelu_ _scale_ _index_") &&
         kernel_class_of(name) == KernelClass::kElementwise;
}

bool changes_image_layout(std::string_view name) {
  return telling_words_of(name).has(kLayoutClues);
}

bool is_library_helper(std::string_view name) {
  // cuBLAS names the second kernel of some split products after the first.
  if (name.find("_execute_split_k_") != std::string_view::npos) return true;
  return telling_words_of(name).has(
      "splitkreduce reducesplitk offsetskernel precomputeindices initdeviceworkspace "
      "im2col col2im "
      "winogradtiles winogradnonfused _fft_2_d_ _epilogue_global_ _reduce_1_block_ computedotdoo "
      "convertdq postgsu");
}

}  // namespace stepscope
