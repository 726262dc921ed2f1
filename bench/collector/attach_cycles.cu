// Keeps a GPU busy from several threads until stdin ends, and checks every sum that it computes.
// One thread makes a graph, replays it for a while and destroys it, again and again. With the
// argument "kept" it keeps its first graph, and with "waiter" another thread launches kernels that
// wait for it. With "churn", it makes a graph in every other round while a kernel waits for it. It
// prints its rounds, and fails if a sum was wrong. A second argument "preempted" stops its threads
// at random instructions, far more often than a busy host would.

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/time.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kLaunchesInRound = 20;

std::atomic<bool> goes_on = true;
std::atomic<long> rounds_checked = 0;

__global__ void add_kernel(unsigned* sum, unsigned amount) {
  *sum += amount;
}

__global__ void wait_kernel(const volatile unsigned* flag, unsigned value) {
  while (*flag < value) {
  }
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "attach_cycles: %s\n", what);
  std::_Exit(1);
}

void check(cudaError_t result) {
  require(result == cudaSuccess, cudaGetErrorString(result));
}

// A stream with a sum of its own.
struct Lane {
  Lane() {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&sum, sizeof *sum));
    check(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
    check(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
  }

  void add_numbers() const {
    for (unsigned amount = 1; amount <= kLaunchesInRound; ++amount)
      add_kernel<<<1, 1, 0, stream>>>(sum, amount);
    check(cudaGetLastError());
  }

  void wait_for(unsigned round) const { wait_kernel<<<1, 1, 0, stream>>>(flag, round); }
  void release(unsigned round) const { *static_cast<volatile unsigned*>(flag) = round; }

  // Each round must add the numbers once.
  void run(const std::function<void(unsigned)>& round_of) const {
    for (unsigned round = 1; goes_on; ++round, ++rounds_checked) {
      round_of(round);
      unsigned found = 0;
      check(cudaStreamSynchronize(stream));
      check(cudaMemcpyAsync(&found, sum, sizeof found, cudaMemcpyDeviceToHost, stream));
      check(cudaStreamSynchronize(stream));
      require(found == round * (kLaunchesInRound * (kLaunchesInRound + 1) / 2), "a sum is wrong");
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  cudaStream_t stream = nullptr;
  unsigned* sum = nullptr;
  unsigned* flag = nullptr;
};

void replay_graphs(const Lane& lane, const Lane& waiting, std::string_view kind) {
  const unsigned rounds_of_one_graph = kind == "churn" ? 1 : 10;  // As many follow without one.
  cudaGraphExec_t executable = nullptr;
  lane.run([&](unsigned round) {
    if (kind != "kept" && round / rounds_of_one_graph % 2 == 1) {
      if (executable != nullptr) check(cudaGraphExecDestroy(std::exchange(executable, nullptr)));
      return lane.add_numbers();
    }
    if (executable == nullptr) {
      if (kind == "churn") waiting.wait_for(round);
      cudaGraph_t graph = nullptr;
      check(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeThreadLocal));
      lane.add_numbers();
      check(cudaStreamEndCapture(lane.stream, &graph));
      check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
      check(cudaGraphDestroy(graph));
      if (kind == "churn") waiting.release(round);
    }
    check(cudaGraphLaunch(executable, lane.stream));
  });
}

// The kernel ends only after its thread has made further calls.
void wait_for_host(const Lane& lane) {
  lane.run([&](unsigned round) {
    lane.wait_for(round);
    lane.add_numbers();
    lane.release(round);
  });
}

// The signal goes to the thread that is running.
void preempt_at_random() {
  std::signal(SIGPROF, [](int) {
    constexpr long kLongestPauseNs = 20'000'000;
    const int interrupted_errno = errno;
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    const timespec pause{0, now.tv_nsec * 7919 % kLongestPauseNs};
    nanosleep(&pause, nullptr);
    errno = interrupted_errno;
  });
  const itimerval period{{0, 3000}, {0, 3000}};
  setitimer(ITIMER_PROF, &period, nullptr);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view kind = count > 1 ? words[1] : "";
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));  // So that many copies fit a host.
  const std::vector<Lane> lanes(4);
  // Loading a kernel waits for the GPU, so it cannot be left until one is waiting.
  add_kernel<<<1, 1, 0, lanes[0].stream>>>(lanes[0].sum, 0);
  lanes[0].wait_for(0);
  check(cudaDeviceSynchronize());

  if (count > 2 && std::string_view(words[2]) == "preempted") preempt_at_random();
  std::vector<std::thread> threads;
  threads.emplace_back([&] {
    lanes[0].run([&](unsigned) {
      nvtxRangePushA("step");
      lanes[0].add_numbers();
      nvtxRangePop();
    });
  });
  threads.emplace_back([&] { lanes[1].run([&](unsigned) { lanes[1].add_numbers(); }); });
  threads.emplace_back(replay_graphs, lanes[2], lanes[3], kind);
  if (kind == "waiter") threads.emplace_back(wait_for_host, lanes[3]);
  while (std::getchar() != EOF) {
  }
  goes_on = false;
  for (std::thread& thread : threads) thread.join();
  std::printf("rounds %ld\n", rounds_checked.load());
}
