#pragma once

#include <map>
#include <vector>

#include "kernels/device_memory.h"
#include "kernels/primitives.h"

namespace stepscope::runtime {

class Workspace;

// A float matrix on the GPU whose every operator launches one kernel into a new temporary.
class Array {
 public:
  // Shares `storage`, if there is any, and otherwise views memory that someone else owns.
  Array(Workspace& workspace, primitives::Matrix matrix, std::shared_ptr<void> storage = {})
      : workspace_(&workspace), matrix_(matrix), storage_(std::move(storage)) {}

  const primitives::Matrix& matrix() const { return matrix_; }

  // The right operand is broadcast, as primitives::Elementwise says.
  Array operator+(const Array& y) const { return map(primitives::Function::kAdd, y.matrix_); }
  Array operator-(const Array& y) const { return map(primitives::Function::kSubtract, y.matrix_); }
  Array operator*(const Array& y) const { return map(primitives::Function::kMultiply, y.matrix_); }
  Array operator/(const Array& y) const { return map(primitives::Function::kDivide, y.matrix_); }
  Array affine(float scale, float shift = 0) const {
    return map(primitives::Function::kAffine, {}, scale, shift);
  }
  Array map(primitives::Function function, primitives::Matrix y = {}, float a = 0,
            float b = 0) const;

  Array row_sums() const;
  Array row_maxima() const;
  Array row_means() const { return row_sums().affine(1.0F / static_cast<float>(matrix_.columns)); }

  // In place: this = own_weight * this + other_weight * other.
  void blend(float own_weight, const Array& other, float other_weight) const;

  void add_column_sums_to(float* totals) const;
  void narrow_to(Bf16* output) const;
  void copy_to(float* output) const;

 private:
  Workspace* workspace_;
  primitives::Matrix matrix_;
  std::shared_ptr<void> storage_;
};

// Makes arrays. A temporary's memory is allocated when it is first needed, reused by later ones of
// the same size, and freed by release().
class Workspace {
 public:
  explicit Workspace(Stream stream) : stream_(stream) {}

  Stream stream() const { return stream_; }

  Array temporary(size_t rows, size_t columns);
  // The array is read-only unless the memory may be written.
  Array view(const float* data, size_t rows, size_t columns);
  Array widen(const Bf16* data, size_t rows, size_t columns);
  Array dropout_mask(const DropoutSite& site, size_t rows, size_t columns);

  // No temporary may be left.
  void release();

 private:
  Stream stream_;
  std::vector<DeviceMemory> allocations_;
  std::map<size_t, std::vector<void*>> idle_by_size_;
};

}  // namespace stepscope::runtime
