#include "analysis/kernels/work_amount.h"

#include "analysis/origin/range_name.h"
#include "model/names/kernel_name.h"

namespace stepscope {
namespace {

// The sizes that follow `operation` and any of its variants' words, as in `_matmul_like_8x16x32`.
std::vector<int64_t> sizes_after(std::string_view name, std::string_view operation) {
  const size_t at = name.find(operation);
  if (at == std::string_view::npos) return {};
  std::string_view rest = name.substr(at + operation.size());
  for (const std::string_view variant : {"transpose_a_", "transpose_b_", "like_"}) {
    if (rest.starts_with(variant)) rest.remove_prefix(variant.size());
  }
  return take_dimensions(rest);
}

double product_of(const std::vector<int64_t>& sizes, size_t count) {
  double product = 1;
  for (size_t at = 0; at < count; ++at) product *= static_cast<double>(sizes[at]);
  return product;
}

}  // namespace

WorkAmount amount_of_product(std::string_view source, std::array<int64_t, 3> mnk, double batch,
                             std::optional<int> element_bytes) {
  const auto m = static_cast<double>(mnk[0]);
  const auto n = static_cast<double>(mnk[1]);
  const auto k = static_cast<double>(mnk[2]);
  WorkAmount amount{source, std::nullopt, 2 * batch * m * n * k, mnk, element_bytes};
  if (element_bytes) amount.bytes = batch * (m * k + k * n + m * n) * *element_bytes;
  return amount;
}

std::optional<WorkAmount> amount_from_kernel_name(std::string_view name) {
  // In hand-written kernels, such sizes are those of a tile.
  const bool is_dispatch = name.find("dispatch") != std::string_view::npos;
  if (!is_dispatch && name.find("_matmul_") == std::string_view::npos) return {};
  if (const std::vector<int64_t> sizes = sizes_after(name, "matmul_"); sizes.size() >= 3) {
    const size_t m = sizes.size() - 3;
    return amount_of_product("name", {sizes[m], sizes[m + 1], sizes[m + 2]}, product_of(sizes, m),
                             element_bytes_in_name(name));
  }
  const std::vector<int64_t> sizes = sizes_after(name, "softmax_");
  const std::optional<int> element_bytes =
      sizes.empty() ? std::nullopt : element_bytes_in_name(name);
  if (!is_dispatch || !element_bytes) return {};
  return WorkAmount{.source = "name",
                    .bytes = 2 * product_of(sizes, sizes.size()) * *element_bytes};
}

std::optional<WorkAmount> amount_from_annotation(std::string_view range_name) {
  const RangeName parsed = parse_range_name(range_name);
  if (!parsed.bytes && !parsed.flops && !parsed.mnk) return {};
  WorkAmount amount{"annotation"};
  if (parsed.mnk) amount = amount_of_product("annotation", *parsed.mnk, 1, std::nullopt);
  amount.bytes = parsed.bytes;
  if (parsed.flops) amount.flops = parsed.flops;
  return amount;
}

}  // namespace stepscope
