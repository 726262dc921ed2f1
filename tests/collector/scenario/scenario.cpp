// A program for the collector's tests to record. Each argument is an action, such as "launch:100"
// or "push:step". "repeat:N" and "threads:N" run the actions up to the next "end", and "until:FILE"
// repeats them until that exists; "fork" runs them in a child, and "aside" in a thread that nobody
// waits for. What it measures, it prints as lines of a name and a number.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "gpu.h"
#include "nccl_calls.h"
#include "rival_profiler.h"

namespace scenario {
namespace {

constexpr int kExitNoGpu = 77;
using Words = std::span<const std::string>;

int64_t unix_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void print_figure(const char* name, int64_t value) {
  std::printf("%s %lld\n", name, static_cast<long long>(value));
  std::fflush(stdout);
}

void launch_and_time(int count) {
  int64_t longest_ns = 0;
  for (int launch = 0; launch < count; ++launch) {
    const int64_t start_ns = unix_ns();
    gpu::launch_empty();
    longest_ns = std::max(longest_ns, unix_ns() - start_ns);
  }
  print_figure("longest_launch_ns", longest_ns);
}

void use_all_of_nvtx() {
  nvtxNameOsThreadA(gettid(), "trainer");
  nvtxDomainHandle_t domain = nvtxDomainCreateA("loader");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  event.payloadType = NVTX_PAYLOAD_TYPE_INT32;
  event.payload.iValue = -7;
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePushW(L"wide \u00e9\u4e16\U0001F600");
  nvtxDomainRangePop(nvtxDomainCreateW(L"loader"));  // Each domain has a stack of its own.
  event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
  event.payload.dValue = 0.25;
  nvtxDomainMarkEx(domain, &event);
  const nvtxRangeId_t crossing = nvtxRangeStartA("crossing");
  nvtxRangePop();
  print_figure("pop_without_push", nvtxRangePop());
  std::thread([&] { nvtxRangeEnd(crossing); }).join();
}

int64_t peak_memory_kb() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Closes every descriptor, as a daemon does, and opens this file many times over.
void reuse_descriptors(const std::string& file) {
  for (int descriptor = 3; descriptor < 32; ++descriptor) close(descriptor);
  for (int descriptor = 3; descriptor < 32; ++descriptor) std::fopen(file.c_str(), "a");
}

void act(const std::string& name, const std::string& text) {
  const int number = static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
  const std::map<std::string, std::function<void()>> actions = {
      {"start", [] { gpu::start() ? void() : std::exit(kExitNoGpu); }},
      {"launch",
       [&] {
         for (int done = 0; done < number; ++done) gpu::launch_empty();
       }},
      {"timed-launch", [&] { launch_and_time(number); }},
      {"hold-us", [&] { gpu::launch_hold(number * uint64_t{1000}); }},
      {"fault", gpu::launch_fault},
      {"sync", gpu::synchronize},
      {"transfer", [&] { gpu::transfer(number); }},
      {"capture", [&] { gpu::capture_graph(number, /*for_device_launch=*/false); }},
      {"capture-for-device", [&] { gpu::capture_graph(number, /*for_device_launch=*/true); }},
      {"replay", gpu::launch_graph},
      {"destroy-graph", gpu::destroy_graph},
      {"profiler-start", gpu::start_profiler},
      {"profiler-stop", gpu::stop_profiler},
      {"reset", gpu::reset},
      {"rival-start", [&] { rival::start(text == "own-clock"); }},
      {"rival-start-v2", rival::start_with_second_interface},
      {"rival-subscribe", rival::subscribe_without_callback},
      {"rival-unsubscribe", rival::unsubscribe},
      {"signal-main", [&] { tgkill(getpid(), getpid(), number); }},
      {"rival-stop", rival::stop},
      {"linger-ms", [&] { rival::linger_in_cupti(number); }},
      {"push", [&] { nvtxRangePushA(text.c_str()); }},
      {"pop", [] { nvtxRangePop(); }},
      {"all-of-nvtx", use_all_of_nvtx},
      {"nccl-init", [&] { nccl::make_communicator(number); }},
      {"nccl-allreduce", [&] { nccl::all_reduce(number, gpu::launch_empty); }},
      {"nccl-exchange", [&] { nccl::exchange(number, gpu::launch_empty); }},
      {"payload-push", [&] { nccl::push_with_payload(text); }},
      {"sleep-ms", [&] { std::this_thread::sleep_for(std::chrono::milliseconds(number)); }},
      {"time", [&] { print_figure(text.c_str(), unix_ns()); }},
      {"memory", [&] { print_figure(text.c_str(), peak_memory_kb()); }},
      {"wait", [] { print_figure("waited_for", waitpid(-1, nullptr, WNOHANG | __WALL)); }},
      {"reuse-descriptors", [&] { reuse_descriptors(text); }},
      {"exit-on-sigint",
       [] { std::signal(SIGINT, [](int) { std::exit(3); }); }},  // NOLINT(bugprone-signal-handler)
      {"find-next",
       [&] {
         print_figure("next_is_first",
                      dlsym(RTLD_NEXT, text.c_str()) == dlsym(RTLD_DEFAULT, text.c_str()));
       }},
      {"signal-parent", [&] { kill(getppid(), number); }},
      {"give-up-after-s", [&] { alarm(number); }},
      {"raise", [&] { std::raise(number); }},
      {"exit", [&] { std::exit(number); }},
      {"_exit", [&] { _exit(number); }},
  };
  actions.at(name)();
}

bool opens_block(const std::string& word) {
  return word.starts_with("repeat:") || word.starts_with("threads:") ||
         word.starts_with("until:") || word == "fork" || word == "aside";
}

size_t length_of_block(Words words) {
  size_t length = 0;
  for (int depth = 1; length < words.size(); ++length) {
    depth += opens_block(words[length]) ? 1 : words[length] == "end" ? -1 : 0;
    if (depth == 0) break;
  }
  return length;
}

void run(Words words);

void run_block(const std::string& name, const std::string& text, Words block) {
  if (name == "until") {
    while (access(text.c_str(), F_OK) != 0) run(block);
    return;
  }
  if (name == "fork") {
    const pid_t child = fork();
    if (child == 0) {
      run(block);
      std::exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    print_figure("child_status", status);
    return;
  }
  if (name == "aside") return std::thread(run, block).detach();
  std::vector<std::jthread> threads;
  for (int done = 0; done < std::stoi(text); ++done) {
    name == "threads" ? void(threads.emplace_back(run, block)) : run(block);
  }
}

void run(Words words) {
  for (size_t at = 0; at < words.size(); ++at) {
    const size_t colon = words[at].find(':');
    const std::string name = words[at].substr(0, colon);
    const std::string text = colon == std::string::npos ? "0" : words[at].substr(colon + 1);
    if (opens_block(words[at])) {
      const Words block = words.subspan(at + 1, length_of_block(words.subspan(at + 1)));
      run_block(name, text, block);
      at += block.size() + 1;
    } else {
      act(name, text);
    }
  }
}

}  // namespace
}  // namespace scenario

int main(int count, char** words) {
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  const std::vector<std::string> actions(words + 1, words + count);
  scenario::run(actions);
  std::exit(0);  // Keeps the actions for threads that are still at them.
}
