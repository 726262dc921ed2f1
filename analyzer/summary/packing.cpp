#include "summary/packing.h"

#include <zstd.h>

#include <memory>

#include "base/error.h"

namespace stepscope {

std::string pack_text(std::string_view text) {
  constexpr int kLevel = 15;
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

bool is_packed(std::string_view bytes) {
  return bytes.starts_with("\x28\xb5\x2f\xfd");
}

std::string unpack_text(std::string_view packed, const std::filesystem::path& file,
                        std::string_view content) {
  constexpr uint64_t kLimitBytes = 1 << 30;  // The codes for an unknown size are above it too.
  const uint64_t bytes = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string text(bytes <= kLimitBytes ? bytes : 0, '\0');
  if (bytes > kLimitBytes ||
      ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != bytes) {
    throw Error(file, std::string(content) + " is damaged");
  }
  return text;
}

}  // namespace stepscope
