#include "runtime_shim/gpu/array.h"

namespace stepscope::runtime {
namespace {

primitives::Matrix matrix_at(float* data, size_t rows, size_t columns) {
  return {data, static_cast<uint32_t>(rows), static_cast<uint32_t>(columns)};
}

}  // namespace

Array Array::map(primitives::Function function, primitives::Matrix y, float a, float b) const {
  Array result = workspace_->temporary(matrix_.rows, matrix_.columns);
  primitives::launch({function, result.matrix_, matrix_.data, y, a, b}, workspace_->stream());
  return result;
}

Array Array::row_sums() const {
  Array result = workspace_->temporary(matrix_.rows, 1);
  primitives::row_sums(matrix_, result.matrix_.data, workspace_->stream());
  return result;
}

Array Array::row_maxima() const {
  Array result = workspace_->temporary(matrix_.rows, 1);
  primitives::row_maxima(matrix_, result.matrix_.data, workspace_->stream());
  return result;
}

void Array::blend(float own_weight, const Array& other, float other_weight) const {
  primitives::launch({primitives::Function::kBlend, matrix_, matrix_.data, other.matrix_,
                      own_weight, other_weight},
                     workspace_->stream());
}

void Array::add_column_sums_to(float* totals) const {
  primitives::add_column_sums(matrix_, totals, workspace_->stream());
}

void Array::narrow_to(Bf16* output) const {
  primitives::narrow(matrix_, output, workspace_->stream());
}

void Array::copy_to(float* output) const {
  const primitives::Matrix target{output, matrix_.rows, matrix_.columns};
  primitives::launch(
      {.function = primitives::Function::kAffine, .output = target, .x = matrix_.data, .a = 1},
      workspace_->stream());
}

Array Workspace::temporary(size_t rows, size_t columns) {
  const size_t bytes = rows * columns * sizeof(float);
  std::vector<void*>& idle = idle_by_size_[bytes];
  if (idle.empty()) idle.push_back(allocations_.emplace_back(allocate_on_device(bytes)).get());
  void* memory = idle.back();
  idle.pop_back();
  // All work is on one stream, so the memory can be handed on before its kernels have run.
  return {*this, matrix_at(static_cast<float*>(memory), rows, columns),
          std::shared_ptr<void>(memory, [&idle](void* freed) { idle.push_back(freed); })};
}

Array Workspace::view(const float* data, size_t rows, size_t columns) {
  return {*this, matrix_at(const_cast<float*>(data), rows, columns)};
}

Array Workspace::widen(const Bf16* data, size_t rows, size_t columns) {
  Array result = temporary(rows, columns);
  primitives::widen(data, result.matrix(), stream_);
  return result;
}

Array Workspace::dropout_mask(const DropoutSite& site, size_t rows, size_t columns) {
  Array result = temporary(rows, columns);
  primitives::dropout_mask(site, result.matrix(), stream_);
  return result;
}

void Workspace::release() {
  idle_by_size_.clear();
  allocations_.clear();
}

}  // namespace stepscope::runtime
