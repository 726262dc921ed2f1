// Launches empty kernels as fast as it can. For each line on stdin it runs one round, and prints
// the nanoseconds a launch, sync included. With the argument "graph", the kernels are a graph's.
// Under `stepscope watch`, a line that ends in "deaf" or "listening" switches the hooks off or on.

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>

namespace {

constexpr int kLaunchesBetweenSyncs = 1000;
constexpr int kSyncsInRound = 10;

__global__ void storm_kernel() {}

void launch_batch(cudaStream_t stream) {
  for (int launch = 0; launch < kLaunchesBetweenSyncs; ++launch)
    storm_kernel<<<1, 32, 0, stream>>>();
}

cudaGraphExec_t capture_batch(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch_batch(stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  return executable;
}

double time_round_ns(cudaStream_t stream, cudaGraphExec_t graph) {
  const auto start = std::chrono::steady_clock::now();
  for (int batch = 0; batch < kSyncsInRound; ++batch) {
    graph != nullptr ? void(cudaGraphLaunch(graph, stream)) : launch_batch(stream);
    cudaStreamSynchronize(stream);
  }
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  return took.count() / (kSyncsInRound * kLaunchesBetweenSyncs);
}

}  // namespace

int main(int count, char** words) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const bool in_graph = count > 1 && std::string_view(words[1]) == "graph";
  cudaGraphExec_t graph = in_graph ? capture_batch(stream) : nullptr;
  const auto set_listening =
      reinterpret_cast<void (*)(bool)>(dlsym(RTLD_DEFAULT, "stepscope_set_listening"));
  for (std::string line; std::getline(std::cin, line) && line != "q";) {
    const std::string mode = line.substr(line.rfind(' ') + 1);
    if (mode == "deaf" || mode == "listening") set_listening(mode == "listening");
    const double launch_ns = time_round_ns(stream, graph);
    if (const cudaError_t failure = cudaGetLastError()) {
      std::fprintf(stderr, "launch_storm: %s\n", cudaGetErrorString(failure));
      return 1;
    }
    std::printf("round_ns %.1f\n", launch_ns);
    std::fflush(stdout);
  }
}
