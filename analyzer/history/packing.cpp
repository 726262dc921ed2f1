#include "history/packing.h"

#include <xxhash.h>
#include <zstd.h>

#include <memory>

#include "base/error.h"

namespace stepscope {

int64_t content_hash(std::string_view bytes) {
  return static_cast<int64_t>(XXH64(bytes.data(), bytes.size(), 0));
}

std::string pack_text(std::string_view text) {
  constexpr int kLevel = 12;
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t bytes =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), text.data(), text.size());
  if (ZSTD_isError(bytes) != 0) throw Error(ZSTD_getErrorName(bytes));
  packed.resize(bytes);
  return packed;
}

std::string unpack_text(std::string_view packed, const std::filesystem::path& file) {
  constexpr uint64_t kLimitBytes = 1 << 30;  // The codes for an unknown size are above it too.
  const uint64_t bytes = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string text(bytes <= kLimitBytes ? bytes : 0, '\0');
  if (bytes > kLimitBytes ||
      ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != bytes) {
    throw Error(file, "holds a damaged list of kernels");
  }
  return text;
}

}  // namespace stepscope
