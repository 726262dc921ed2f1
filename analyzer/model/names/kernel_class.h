#pragma once

#include <cstdint>
#include <string_view>

namespace stepscope {

enum class KernelClass : uint8_t {
  kGemm,
  kConvolution,
  kAttention,
  kSoftmax,
  kNormalization,
  kReduction,
  kElementwise,
  kEmbedding,
  kOptimizer,
  kCollective,
  kOther,
};
inline constexpr size_t kKernelClassCount = static_cast<size_t>(KernelClass::kOther) + 1;

std::string_view name_of(KernelClass kernel_class);

// These judge by the complete name. Slow: look each name up once.
KernelClass kernel_class_of(std::string_view name);
// Whether the kernel only converts, copies or rearranges data.
bool is_cast_or_copy(std::string_view name);
// Whether it converts between NCHW and NHWC or the like.
bool changes_image_layout(std::string_view name);
// Whether it only serves a matrix product or a convolution, as a split-K reduction does.
bool is_library_helper(std::string_view name);

}  // namespace stepscope
