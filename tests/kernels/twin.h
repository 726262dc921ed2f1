#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "kernels/device_memory.h"
#include "kernels/random.h"

// Runs an operation's kernel and its double-precision reference on the same values.
namespace stepscope::runtime {

class KernelTest : public testing::Test {
 protected:
  void SetUp() override;
};

// The two sides. An operation is built once for each, by a generic lambda.
struct OnHost {
  template <typename T>
  using Type = double;
};
struct OnDevice {
  template <typename T>
  using Type = T;
};
template <typename Side, typename T>
using On = typename Side::template Type<T>;

// Fresh values on every call, from one seeded generator.
std::vector<double> random_values(size_t count, double deviation = 1, double mean = 0);
// NaN, so that an output that is not written fails.
std::vector<double> poison(size_t count);

// The same plain values on both sides.
template <typename T>
class Shared {
 public:
  explicit Shared(std::vector<T> values)
      : host_(std::move(values)), device_(allocate_on_device(host_.size() * sizeof(T))) {
    check_cuda(cudaMemcpy(device_.get(), host_.data(), host_.size() * sizeof(T), cudaMemcpyDefault),
               "upload");
  }

  T* operator()(OnHost /*side*/) { return host_.data(); }
  T* operator()(OnDevice /*side*/) { return static_cast<T*>(device_.get()); }

  const std::vector<T>& host() const { return host_; }
  std::vector<T> download() const {
    std::vector<T> values(host_.size());
    check_cuda(
        cudaMemcpy(values.data(), device_.get(), values.size() * sizeof(T), cudaMemcpyDefault),
        "download");
    return values;
  }

 private:
  std::vector<T> host_;
  DeviceMemory device_;
};

// Values as T on the device, and exactly those as doubles on the host. T is Bf16, Half or float.
template <typename T>
class Twin {
 public:
  explicit Twin(const std::vector<double>& values);

  double* operator()(OnHost /*side*/) { return reference_.data(); }
  T* operator()(OnDevice side) { return device_(side); }

  // Whether each element is the reference's, rounded to T, give or take `slack` times the
  // reference's root mean square. NaN never passes.
  testing::AssertionResult matches(double slack = 1e-5) const;

  // Continues from the device's values, so that a backward pass starts alike on both sides.
  void adopt_device_values();

 private:
  Shared<T> device_;
  std::vector<double> reference_;
};

// Dropout at a rate of 0.1.
class TwinDropout {
 public:
  template <typename Side>
  DropoutSite operator()(Side side) {
    return DropoutSite::make(state_(side), derive_key(1, 2), 0.1);
  }

 private:
  Shared<StepState> state_{std::vector{StepState{.random_key = derive_key(3, 4)}}};
};

template <typename Build>
void run_both(const Build& build) {
  compute(build(OnHost{}));
  launch(build(OnDevice{}), nullptr);
}

struct Size {
  size_t count() const { return static_cast<size_t>(rows) * columns; }
  testing::Message label() const { return testing::Message() << rows << " x " << columns; }

  int rows;
  int columns;
};

}  // namespace stepscope::runtime
