#include "runtime_shim/cpu_backend.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/units.h"

namespace stepscope::runtime {

CpuBackend::CpuBackend(const TrainingConfig& config)
    : config_(config),
      plan_(plan_bert<double>(config, 1, [this](size_t bytes) { return allocate(bytes); })) {
  for (const Initialize<double>& initializer : plan_.initializers) compute(initializer);
}

// calloc touches no page, so a model that is too large is refused before it costs anything.
void* CpuBackend::allocate(size_t bytes) {
  const auto limit_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
  allocated_bytes_ += bytes;
  if (allocated_bytes_ > limit_bytes) {
    throw Error("the cpu backend would need more than " + format_bytes(limit_bytes) +
                ", half of this machine's memory; use a smaller --model, --batch or --seq");
  }
  void* memory = allocations_.emplace_back(std::calloc(bytes, 1), std::free).get();
  if (!memory) throw std::bad_alloc();
  return memory;
}

void CpuBackend::start_step(const StepInput& input) {
  const auto start = std::chrono::steady_clock::now();
  {
    const Marker marker(config_.markers, "input");
    std::memcpy(plan_.input, input.data(), input.size());
  }
  const auto run = [](const Operation<double>& operation) {
    std::visit([](const auto& op) { compute(op); }, operation);
  };
  run_stages(plan_.phases, config_.markers, run, [] {});
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  result_ = {std::accumulate(plan_.losses, plan_.losses + config_.tokens(), 0.0), elapsed.count()};
}

std::vector<double> CpuBackend::read_gradient(const Parameter& parameter) {
  const double* first = plan_.gradients + parameter.offset;
  return {first, first + parameter.count};
}

}  // namespace stepscope::runtime
