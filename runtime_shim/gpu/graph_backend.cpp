#include "runtime_shim/gpu/graph_backend.h"

namespace stepscope::runtime {
namespace {

constexpr int kGraphStepsInFlight = 3;

}  // namespace

GraphBackend::GraphBackend(const TrainingConfig& config)
    : FusedBackend(config, kGraphStepsInFlight) {
  const Marker marker(config.markers, "capture");
  // Relaxed, because cuBLASLt loads each kernel when it is first used.
  check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "capture a graph");
  FusedBackend::run_phases();
  cudaGraph_t captured = nullptr;
  check_cuda(cudaStreamEndCapture(stream(), &captured), "capture a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  cudaGraphExec_t step = nullptr;
  check_cuda(cudaGraphInstantiate(&step, graph.get(), 0), "instantiate the graph");
  step_.reset(step);
}

void GraphBackend::run_phases() {
  check_cuda(cudaGraphLaunch(step_.get(), stream()), "launch the graph");
}

}  // namespace stepscope::runtime
