#include "analysis/kernels/throughput.h"

#include <algorithm>
#include "analysis/kernels/device_limits.h"
#include "model/names/kernel_name.h"

namespace stepscope {
namespace {

constexpr double kNsPerSecond = 1e9;

double peak_flops_for(const DevicePeaks& peaks, std::string_view kernel, int element_bytes) {
  if (element_bytes == 1) return 2 * peaks.half_flops_per_s;
  if (element_bytes == 2) return peaks.half_flops_per_s;
  if (element_bytes != 4) return 0;
  // A name such as Triton's does not say, so it is held against the higher peak.
  const auto has = [&](std::string_view part) {
    return kernel.find(part) != std::string_view::npos;
  };
  const bool is_plain = !has("tf32") && (has("sgemm") || has("simt") || has("ffma") ||
                                         has("gemv") || has("scudnn") || has("Cijk"));
  return is_plain ? peaks.float_flops_per_s
                  : std::max(peaks.tf32_flops_per_s, peaks.float_flops_per_s);
}

}  // namespace

std::string_view source_words(const Throughput& throughput) {
  if (throughput.source == "option") return "--bytes";
  if (throughput.source == "cublas") return "the calls to cuBLAS";
  if (throughput.source == "name") return "kernel names";
  return throughput.source == "annotation" ? "range annotations" : "operator shapes";
}

void ThroughputMeter::Rate::add(double done, double ns, double peak_per_s) {
  amount += done;
  total_ns += ns;
  peak_known = peak_known && peak_per_s > 0;
  if (peak_known) at_peak_ns += done / peak_per_s * kNsPerSecond;
}

std::optional<double> ThroughputMeter::Rate::per_s() const {
  return total_ns > 0 ? std::optional(amount / total_ns * kNsPerSecond) : std::nullopt;
}

std::optional<double> ThroughputMeter::Rate::of_peak() const {
  // More than the peak means that a cache served it, or that the amount is not what it seems.
  return total_ns > 0 && peak_known && at_peak_ns <= total_ns ? std::optional(at_peak_ns / total_ns)
                                                              : std::nullopt;
}

void ThroughputMeter::look_up_peaks(const Trace& trace, const GpuWork& kernel,
                                    const WorkAmount& amount) {
  const Device* device = trace.device_of(kernel);
  const StringId name = trace.config_of(kernel).name;
  if (device == device_ && name == kernel_name_) return;
  device_ = device;
  kernel_name_ = name;
  const DevicePeaks peaks = device ? peaks_of(*device) : DevicePeaks{};
  peak_bytes_per_s_ = peaks.bytes_per_s;
  l2_bytes_ = peaks.l2_bytes;
  if (!amount.flops) return;
  const std::optional<int> element_bytes =
      amount.element_bytes ? amount.element_bytes : element_bytes_in_name(trace.strings[name]);
  peak_flops_per_s_ = peak_flops_for(peaks, trace.strings[name], element_bytes.value_or(0));
}

void ThroughputMeter::add(const Trace& trace, const GpuWork& kernel, const WorkAmount& amount,
                          int64_t ns) {
  if (ns <= 0) return;
  look_up_peaks(trace, kernel, amount);
  source_ = amount.source;
  const auto time_ns = static_cast<double>(ns);
  if (amount.flops) flops_.add(*amount.flops, time_ns, peak_flops_per_s_);
  if (!amount.bytes) return;
  bytes_.add(*amount.bytes, time_ns, peak_bytes_per_s_);
  launches_with_bytes_ += 1;
  if (*amount.bytes <= l2_bytes_) in_l2_ns_ += time_ns;
}

std::optional<Throughput> ThroughputMeter::result() const {
  if (source_.empty()) return {};
  Throughput result{std::string(source_), bytes_.per_s(), flops_.per_s(), bytes_.of_peak(),
                    flops_.of_peak()};
  if (launches_with_bytes_ > 0) {
    result.bytes_per_launch = bytes_.amount / launches_with_bytes_;
    if (l2_bytes_ > 0) result.fits_in_l2 = 2 * in_l2_ns_ >= bytes_.total_ns;
  }
  return result;
}

}  // namespace stepscope
