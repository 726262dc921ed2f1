#include "runtime_shim/gpu/graph_backend.h"

#include <set>

namespace stepscope::runtime {
namespace {

constexpr int kGraphStepsInFlight = 3;
constexpr size_t kWorkspaceArenaBytes = 1 << 20;

// CUDA 13 added a parameter for the edges' data.
#if CUDART_VERSION >= 13000
#define STEPSCOPE_PLAIN_EDGES nullptr,
#else
#define STEPSCOPE_PLAIN_EDGES
#endif

template <typename Query>
std::vector<cudaGraphNode_t> nodes_from(const Query& query) {
  size_t count = 0;
  check_cuda(query(nullptr, &count), "read the graph");
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) check_cuda(query(nodes.data(), &count), "read the graph");
  return nodes;
}

void remove_keeping_order(cudaGraph_t graph, cudaGraphNode_t node) {
  const auto earlier = nodes_from([&](cudaGraphNode_t* nodes, size_t* count) {
    return cudaGraphNodeGetDependencies(node, nodes, STEPSCOPE_PLAIN_EDGES count);
  });
  const auto later = nodes_from([&](cudaGraphNode_t* nodes, size_t* count) {
    return cudaGraphNodeGetDependentNodes(node, nodes, STEPSCOPE_PLAIN_EDGES count);
  });
  check_cuda(cudaGraphDestroyNode(node), "edit the graph");
  for (const cudaGraphNode_t& from : earlier) {
    for (const cudaGraphNode_t& to : later) {
      check_cuda(cudaGraphAddDependencies(graph, &from, &to, STEPSCOPE_PLAIN_EDGES 1),
                 "edit the graph");
    }
  }
}

// Before many products, cuBLASLt zeroes a counter in its workspace, and each such node leaves the
// GPU idle for some 5 µs. One clear of the whole arena, at the start of the step, does for all.
void remove_clears_within(cudaGraph_t graph, std::span<std::byte> arena) {
  std::set<const void*> cleared;
  for (cudaGraphNode_t node : nodes_from([&](cudaGraphNode_t* nodes, size_t* count) {
         return cudaGraphGetNodes(graph, nodes, count);
       })) {
    cudaGraphNodeType type{};
    check_cuda(cudaGraphNodeGetType(node, &type), "read the graph");
    if (type != cudaGraphNodeTypeMemset) continue;
    cudaMemsetParams clear{};
    check_cuda(cudaGraphMemsetNodeGetParams(node, &clear), "read the graph");
    const bool is_part_of_arena = clear.dst >= arena.data() &&
                                  clear.dst < arena.data() + arena.size() &&
                                  clear.width * clear.elementSize < arena.size();
    if (is_part_of_arena && clear.value == 0 && cleared.insert(clear.dst).second) {
      remove_keeping_order(graph, node);
    }
  }
}

}  // namespace

GraphBackend::GraphBackend(const TrainingConfig& config)
    : FusedBackend(config, kGraphStepsInFlight) {
  const Marker marker(config.markers, "capture");
  const std::span arena(static_cast<std::byte*>(allocate(kWorkspaceArenaBytes)),
                        kWorkspaceArenaBytes);
  cublas().take_small_workspaces_from(arena);
  // Relaxed, because cuBLASLt loads each kernel when it is first used.
  check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "capture a graph");
  check_cuda(cudaMemsetAsync(arena.data(), 0, arena.size(), stream()), "clear GPU memory");
  FusedBackend::run_phases();
  cudaGraph_t captured = nullptr;
  check_cuda(cudaStreamEndCapture(stream(), &captured), "capture a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  remove_clears_within(graph.get(), arena);
  cudaGraphExec_t step = nullptr;
  check_cuda(cudaGraphInstantiate(&step, graph.get(), 0), "instantiate the graph");
  step_.reset(step);
}

void GraphBackend::run_phases() {
  check_cuda(cudaGraphLaunch(step_.get(), stream()), "launch the graph");
}

}  // namespace stepscope::runtime
