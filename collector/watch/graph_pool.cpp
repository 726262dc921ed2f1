#include "watch/graph_pool.h"

#include <array>

namespace stepscope::collector {
namespace {

// With driver 580, the pool grows by about 850 nodes at a time.
constexpr size_t kSpareGraphs = 64;
constexpr size_t kNodesInSpareGraph = 32;

constexpr const char* kEmptyKernelPtx = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry stepscope_spare() { ret; }
)";

void instantiate_spare_graphs(const DriverApi& driver, CUfunction kernel) {
  CUgraph graph = nullptr;
  if (driver.create_graph(&graph, 0) != CUDA_SUCCESS) return;
  const CUDA_KERNEL_NODE_PARAMS launch{kernel, 1, 1, 1, 1, 1, 1};
  CUgraphNode node = nullptr;
  for (size_t count = 0; count < kNodesInSpareGraph; ++count) {
    CUgraphNode before = node;
    driver.add_kernel_node(&node, graph, &before, before != nullptr ? 1 : 0, &launch);
  }
  std::array<CUgraphExec, kSpareGraphs> spares{};
  for (CUgraphExec& spare : spares) driver.instantiate_graph(&spare, graph, 0);
  for (CUgraphExec spare : spares) {
    if (spare != nullptr) driver.destroy_executable_graph(spare);
  }
  driver.destroy_graph(graph);
}

}  // namespace

void make_room_for_graphs(const DriverApi& driver, CUcontext context) {
  const InContext within(driver, context);
  CUmodule module = nullptr;
  if (driver.load_module(&module, kEmptyKernelPtx) != CUDA_SUCCESS) return;
  CUfunction kernel = nullptr;
  if (driver.module_function(&kernel, module, "stepscope_spare") == CUDA_SUCCESS)
    instantiate_spare_graphs(driver, kernel);
  driver.unload_module(module);
}

}  // namespace stepscope::collector
