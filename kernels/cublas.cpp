#include "kernels/cublas.h"

#include <cublasLt.h>

#include <map>
#include <string>

#include "base/error.h"
#include "kernels/device_memory.h"

// cuBLASLt is column-major, where a row-major matrix reads as its transpose. So it is asked for
// output' = right' * left': its A is our right and its B our left.
namespace stepscope::runtime {
namespace {

constexpr size_t kCublasWorkspaceBytes = size_t{32} << 20;
constexpr size_t kPrivateWorkspaceBytes = 1024;

using LtLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

void check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status));
}

template <typename Setter, typename Object, typename Attribute, typename Value>
void set_attribute(Setter setter, const Object& object, Attribute attribute, const Value& value) {
  check_cublas(setter(object.get(), attribute, static_cast<const void*>(&value), sizeof(Value)));
}

// All that the choice of a kernel depends on, for one matrix.
struct StoredMatrix {
  StoredMatrix(const MatrixView<Bf16>& view, int view_rows, int view_columns, float* wide = nullptr)
      : rows(view.transposed ? view_columns : view_rows),
        columns(view.transposed ? view_rows : view_columns),
        row_stride(view.row_stride),
        batch_stride(view.batch_stride),
        operation(view.transposed ? CUBLAS_OP_T : CUBLAS_OP_N),
        type(wide ? CUDA_R_32F : CUDA_R_16BF) {
    const uintptr_t address =
        wide ? reinterpret_cast<uintptr_t>(wide) : reinterpret_cast<uintptr_t>(view.data);
    const size_t element_bytes = wide ? sizeof(float) : sizeof(Bf16);
    const uintptr_t bits = address | ((row_stride | batch_stride) * element_bytes) | 256;
    alignment_bytes = static_cast<uint32_t>(bits & -bits);
  }

  auto operator<=>(const StoredMatrix&) const = default;

  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t batch_stride;
  cublasOperation_t operation;
  cudaDataType type;
  uint32_t alignment_bytes;
};

struct ProductShape {
  auto operator<=>(const ProductShape&) const = default;

  StoredMatrix a;
  StoredMatrix b;
  StoredMatrix output;
  int32_t batches;
  bool has_bias;
};

struct PreparedProduct {
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> description;
  LtLayout a;
  LtLayout b;
  LtLayout output;
  cublasLtMatmulHeuristicResult_t choice{};
};

LtLayout make_layout(const StoredMatrix& matrix, int32_t batches) {
  cublasLtMatrixLayout_t created = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&created, matrix.type, matrix.columns, matrix.rows,
                                          matrix.row_stride));
  LtLayout layout(created);
  const auto setter = cublasLtMatrixLayoutSetAttribute;
  set_attribute(setter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
  set_attribute(setter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return layout;
}

cublasLtMatmulHeuristicResult_t choose_algorithm(cublasLtHandle_t handle, const ProductShape& shape,
                                                 const PreparedProduct& product) {
  cublasLtMatmulPreference_t created = nullptr;
  check_cublas(cublasLtMatmulPreferenceCreate(&created));
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(created);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    set_attribute(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kCublasWorkspaceBytes);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape.a.alignment_bytes);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape.b.alignment_bytes);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape.output.alignment_bytes);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape.output.alignment_bytes);
  // Some split-K kernels would otherwise add up their partial sums in 16 bits.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check_cublas(cublasLtMatmulAlgoGetHeuristic(
      handle, product.description.get(), product.a.get(), product.b.get(), product.output.get(),
      product.output.get(), preference.get(), 1, &best, &found));
  if (found == 0) check_cublas(CUBLAS_STATUS_NOT_SUPPORTED);
  return best;
}

PreparedProduct prepare_product(cublasLtHandle_t handle, const ProductShape& shape,
                                const Bf16* bias) {
  PreparedProduct product{.a = make_layout(shape.a, shape.batches),
                          .b = make_layout(shape.b, shape.batches),
                          .output = make_layout(shape.output, shape.batches)};
  cublasLtMatmulDesc_t created = nullptr;
  check_cublas(cublasLtMatmulDescCreate(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  product.description.reset(created);
  const auto describe = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    set_attribute(cublasLtMatmulDescSetAttribute, product.description, attribute, value);
  };
  describe(CUBLASLT_MATMUL_DESC_TRANSA, shape.a.operation);
  describe(CUBLASLT_MATMUL_DESC_TRANSB, shape.b.operation);
  if (bias) {
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }
  product.choice = choose_algorithm(handle, shape, product);
  return product;
}

}  // namespace

struct Cublas::State {
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  DeviceMemory workspace = allocate_on_device(kCublasWorkspaceBytes);
  std::map<ProductShape, PreparedProduct> products;
  std::span<std::byte> unused_arena;

  std::span<std::byte> workspace_for(const PreparedProduct& product) {
    if (product.choice.workspaceSize > kPrivateWorkspaceBytes ||
        unused_arena.size() < kPrivateWorkspaceBytes) {
      return {static_cast<std::byte*>(workspace.get()), kCublasWorkspaceBytes};
    }
    const std::span<std::byte> piece = unused_arena.first(kPrivateWorkspaceBytes);
    unused_arena = unused_arena.subspan(kPrivateWorkspaceBytes);
    return piece;
  }
};

Cublas::Cublas() : state_(std::make_unique<State>()) {
  cublasLtHandle_t created = nullptr;
  check_cublas(cublasLtCreate(&created));
  state_->handle.reset(created);
}

Cublas::~Cublas() = default;

void Cublas::take_small_workspaces_from(std::span<std::byte> arena) {
  state_->unused_arena = arena;
}

void Cublas::launch(const Matmul<Bf16>& op, Stream stream) {
  const ProductShape shape{.a = {op.right, op.k, op.n},
                           .b = {op.left, op.m, op.k},
                           .output = {op.output, op.m, op.n, op.wide_output},
                           .batches = op.batches,
                           .has_bias = op.bias != nullptr};
  auto known = state_->products.find(shape);
  if (known == state_->products.end())
    known = state_->products.emplace(shape, prepare_product(state_->handle.get(), shape, op.bias))
                .first;
  const PreparedProduct& product = known->second;
  if (op.bias) {
    set_attribute(cublasLtMatmulDescSetAttribute, product.description,
                  CUBLASLT_MATMUL_DESC_BIAS_POINTER, op.bias);
  }
  const float alpha = 1;
  const float beta = op.accumulate ? 1 : 0;
  void* output = op.wide_output ? static_cast<void*>(op.wide_output) : op.output.data;
  const std::span<std::byte> workspace = state_->workspace_for(product);
  check_cublas(cublasLtMatmul(state_->handle.get(), product.description.get(), &alpha,
                              op.right.data, product.a.get(), op.left.data, product.b.get(), &beta,
                              output, product.output.get(), output, product.output.get(),
                              &product.choice.algo, workspace.data(), workspace.size(), stream));
}

}  // namespace stepscope::runtime
