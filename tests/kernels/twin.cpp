#include "twin.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <random>

#include "runtime_shim/gpu/gpu_backend.h"

namespace stepscope::runtime {
namespace {

// Conversions by the toolkit, which shares no code with the kernels'.
template <typename T>
struct Format;

template <>
struct Format<float> {
  static constexpr double kRelativeError = 0x1p-19;  // A few operations' worth.
  static constexpr double kSmallest = 1e-37;
  static float narrow(float value) { return value; }
  static float widen(float value) { return value; }
};

template <>
struct Format<Bf16> {
  static constexpr double kRelativeError = 0x1p-8;
  static constexpr double kSmallest = 1e-37;
  static Bf16 narrow(float value) { return {__nv_bfloat16_raw(__float2bfloat16(value)).x}; }
  static float widen(Bf16 value) { return __bfloat162float(__nv_bfloat16_raw{value.bits}); }
};

template <>
struct Format<Half> {
  static constexpr double kRelativeError = 0x1p-11;
  static constexpr double kSmallest = 0x1p-24;
  static Half narrow(float value) { return {__half_raw(__float2half(value)).x}; }
  static float widen(Half value) { return __half2float(__half_raw{value.bits}); }
};

template <typename T>
std::vector<T> narrowed(const std::vector<double>& values) {
  std::vector<T> result(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    result[i] = Format<T>::narrow(static_cast<float>(values[i]));
  return result;
}

template <typename T>
std::vector<double> widened(const std::vector<T>& values) {
  std::vector<double> result(values.size());
  for (size_t i = 0; i < values.size(); ++i) result[i] = Format<T>::widen(values[i]);
  return result;
}

}  // namespace

void KernelTest::SetUp() {
  if (const auto problem = why_no_gpu()) GTEST_SKIP() << *problem;
}

std::vector<double> random_values(size_t count, double deviation, double mean) {
  static std::mt19937 generator(1);
  std::normal_distribution<double> normal(mean, deviation);
  std::vector<double> values(count);
  for (double& value : values) value = normal(generator);
  return values;
}

std::vector<double> poison(size_t count) {
  return std::vector<double>(count, std::nan(""));
}

template <typename T>
Twin<T>::Twin(const std::vector<double>& values)
    : device_(narrowed<T>(values)), reference_(widened(device_.host())) {}

template <typename T>
testing::AssertionResult Twin<T>::matches(double slack) const {
  const std::vector<double> actual = widened(device_.download());
  double squares = 0;
  for (const double value : reference_) squares += value * value;
  const double floor = slack * std::sqrt(squares / reference_.size()) + Format<T>::kSmallest;
  size_t wrong = 0;
  size_t first = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double allowed = Format<T>::kRelativeError * std::abs(reference_[i]) + floor;
    if (std::abs(actual[i] - reference_[i]) <= allowed) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << wrong << " of " << actual.size() << " differ; element " << first << " is "
         << actual[first] << ", not " << reference_[first];
}

template <typename T>
void Twin<T>::adopt_device_values() {
  reference_ = widened(device_.download());
}

template class Twin<float>;
template class Twin<Bf16>;
template class Twin<Half>;

}  // namespace stepscope::runtime
