#include "runtime_shim/backend.h"

#include "base/error.h"
#include "runtime_shim/cpu_backend.h"

#ifdef STEPSCOPE_HAVE_CUDA
#include "runtime_shim/gpu/fused_backend.h"
#include "runtime_shim/gpu/graph_backend.h"
#include "runtime_shim/gpu/unfused_backend.h"
#endif

namespace stepscope::runtime {

const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> kNames = {"cpu", "unfused", "fused", "graph"};
  return kNames;
}

std::unique_ptr<Backend> make_backend(const std::string& name, const TrainingConfig& config) {
  if (config.fault != Fault::kNone && name != "fused")
    throw Error("only the fused backend takes a fault, and this is the " + name + " backend");
  if (name == "cpu") return std::make_unique<CpuBackend>(config);
#ifdef STEPSCOPE_HAVE_CUDA
  const std::optional<std::string> problem = why_no_gpu();
  if (!problem) {
    if (name == "unfused") return std::make_unique<UnfusedBackend>(config);
    if (name == "graph") return std::make_unique<GraphBackend>(config);
    return std::make_unique<FusedBackend>(config);
  }
#else
  const std::optional<std::string> problem = "this program was built without the CUDA toolkit";
#endif
  throw Error("the " + name + " backend needs an NVIDIA GPU, but " + *problem +
              "; try --backend cpu");
}

}  // namespace stepscope::runtime
