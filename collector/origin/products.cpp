#include "origin/products.h"

#include <dlfcn.h>
#include <algorithm>
#include <utility>
#include <vector>

#include "cupti/redirect.h"
#include "session.h"

namespace stepscope::collector {
namespace {

struct CurrentProduct {
  spool::Product product{};
  bool has_begun = false;
};

thread_local CurrentProduct current;

// Each argument of these functions is an integer or a pointer, and takes one word. So one signature
// passes on any of them: the words beyond a function's own are read, and do no harm.
template <size_t>
using Word = uint64_t;
using Arguments = std::array<uint64_t, 23>;
using ArgumentPlaces = std::make_index_sequence<Arguments().size()>;

template <auto kDescribe, typename Places = ArgumentPlaces>
struct Interposed;

template <auto kDescribe, size_t... kPlace>
struct Interposed<kDescribe, std::index_sequence<kPlace...>> {
  static inline int (*original)(Word<kPlace>...) = nullptr;

  static int call(Word<kPlace>... words) {
    if (Session::is_dormant() || current.product.batch != 0) return original(words...);
    current = {kDescribe(Arguments{words...})};
    const int status = original(words...);
    current = {};
    return status;
  }

  static void add_to(void* library, const char* name, std::vector<Redirect>& redirects) {
    void* const function = dlsym(library, name);
    original = reinterpret_cast<decltype(original)>(function);
    if (function != nullptr) redirects.push_back({name, function, reinterpret_cast<void*>(&call)});
  }
};

// All begin with a handle, two transpositions, m, n and k.
struct Gemm {
  std::array<const char*, 2> names;  // With 32-bit sizes, and with 64-bit ones.
  int type;                          // A cudaDataType, or kTypeIsArgument.
  size_t batch_place = 0;
};

constexpr int kTypeIsArgument = -1;
constexpr size_t kTypePlace = 8;
constexpr int kFloat = 0;
constexpr int kDouble = 1;
constexpr int kHalf = 2;

constexpr auto kGemms = std::to_array<Gemm>({
    {{"cublasSgemm_v2", "cublasSgemm_v2_64"}, kFloat},
    {{"cublasDgemm_v2", "cublasDgemm_v2_64"}, kDouble},
    {{"cublasHgemm", "cublasHgemm_64"}, kHalf},
    {{"cublasSgemmEx", "cublasSgemmEx_64"}, kTypeIsArgument},
    {{"cublasGemmEx", "cublasGemmEx_64"}, kTypeIsArgument},
    {{"cublasSgemmBatched", "cublasSgemmBatched_64"}, kFloat, 14},
    {{"cublasDgemmBatched", "cublasDgemmBatched_64"}, kDouble, 14},
    {{"cublasHgemmBatched", "cublasHgemmBatched_64"}, kHalf, 14},
    {{"cublasGemmBatchedEx", "cublasGemmBatchedEx_64"}, kTypeIsArgument, 17},
    {{"cublasSgemmStridedBatched", "cublasSgemmStridedBatched_64"}, kFloat, 17},
    {{"cublasDgemmStridedBatched", "cublasDgemmStridedBatched_64"}, kDouble, 17},
    {{"cublasHgemmStridedBatched", "cublasHgemmStridedBatched_64"}, kHalf, 17},
    {{"cublasGemmStridedBatchedEx", "cublasGemmStridedBatchedEx_64"}, kTypeIsArgument, 20},
});

// cuBLAS is column-major, so its m is the n of the row-major product that its caller means.
template <size_t kName>
spool::Product describe_gemm(const Arguments& words) {
  constexpr Gemm kGemm = kGemms[kName / 2];
  const auto number = [&](size_t place) { return static_cast<int32_t>(words[place]); };
  return {{number(4), number(3), number(5)},
          kGemm.batch_place == 0 ? 1 : number(kGemm.batch_place),
          kGemm.type == kTypeIsArgument ? number(kTypePlace) : kGemm.type};
}

template <size_t... kName>
void watch_gemms(void* library, std::index_sequence<kName...> /*names*/) {
  std::vector<Redirect> redirects;
  (Interposed<describe_gemm<kName>>::add_to(library, kGemms[kName / 2].names[kName % 2], redirects),
   ...);
  redirect_exports(library, redirects);
}

using GetAttribute = int (*)(uint64_t object, int which, void* value, size_t bytes,
                             size_t* written);
GetAttribute get_of_layout = nullptr;
GetAttribute get_of_operation = nullptr;

template <typename Value>
int32_t attribute(GetAttribute get, uint64_t object, int which) {
  Value value{};
  size_t written = 0;
  get(object, which, &value, sizeof value, &written);
  return static_cast<int32_t>(value);
}

// The numbers are those of cublasLt.h.
spool::Product describe_matmul(const Arguments& words) {
  constexpr int kType = 0;
  constexpr int kOrder = 1;
  constexpr int kRows = 2;
  constexpr int kColumns = 3;
  constexpr int kBatch = 5;
  constexpr int kTransposesA = 3;
  const uint64_t a = words[4];
  const uint64_t result = words[11];
  const bool transposes = attribute<int32_t>(get_of_operation, words[1], kTransposesA) != 0;
  const bool is_row_major = attribute<int32_t>(get_of_layout, result, kOrder) == 1;
  return {{attribute<uint64_t>(get_of_layout, result, is_row_major ? kRows : kColumns),
           attribute<uint64_t>(get_of_layout, result, is_row_major ? kColumns : kRows),
           attribute<uint64_t>(get_of_layout, a, transposes ? kRows : kColumns)},
          attribute<int32_t>(get_of_layout, result, kBatch),
          attribute<int32_t>(get_of_layout, a, kType)};
}

void watch_matmul(void* library) {
  get_of_layout =
      reinterpret_cast<GetAttribute>(dlsym(library, "cublasLtMatrixLayoutGetAttribute"));
  get_of_operation =
      reinterpret_cast<GetAttribute>(dlsym(library, "cublasLtMatmulDescGetAttribute"));
  if (get_of_layout == nullptr || get_of_operation == nullptr) return;
  std::vector<Redirect> redirects;
  Interposed<describe_matmul>::add_to(library, "cublasLtMatmul", redirects);
  redirect_exports(library, redirects);
}

void* loaded(const std::string& name_without_version) {
  for (const char* major : {"13", "12"}) {
    if (void* library = dlopen((name_without_version + major).c_str(), RTLD_LAZY | RTLD_NOLOAD))
      return library;
  }
  return nullptr;
}

}  // namespace

void watch_matrix_products() {
  static bool has_cublas = false;
  static bool has_cublas_lt = false;
  if (void* library = has_cublas ? nullptr : loaded("libcublas.so.")) {
    has_cublas = true;
    watch_gemms(library, std::make_index_sequence<2 * kGemms.size()>());
  }
  if (void* library = has_cublas_lt ? nullptr : loaded("libcublasLt.so.")) {
    has_cublas_lt = true;
    watch_matmul(library);
  }
}

void add_current_product(bool is_launch, spool::Origin& origin) {
  if (!is_launch || current.product.batch == 0) return;
  origin.product = current.product;
  if (!std::exchange(current.has_begun, true)) origin.flags |= spool::Origin::kBeginsProduct;
}

}  // namespace stepscope::collector
