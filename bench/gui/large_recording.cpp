#include "large_recording.h"

#include <fmt/format.h>

#include <array>
#include <random>

#include "model/finalize.h"
#include "store/recording.h"

namespace stepscope::gui {
namespace {

constexpr int kWorkers = 8;
constexpr int kLayers = 12;
constexpr int kKernelsPerOperator = 3;
constexpr std::array kOperators{"gemm",        "softmax", "layer_norm",
                                "elementwise", "reduce",  "attention"};
constexpr int64_t kEventsPerStep =
    kWorkers * kLayers * (1 + kOperators.size() * (1 + 2 * kKernelsPerOperator));

class MadeUpJob {
 public:
  MadeUpJob() {
    trace.capture = {
        .tool = "stepscope", .command = "made up by viewer_bench", .records_spin_waits = true};
    for (int worker = 0; worker < kWorkers; ++worker) {
      trace.threads.intern({1, 1 + worker});
      trace.streams.intern({1, 0, 7 + worker});
    }
    for (const char* name : kOperators) {
      operator_names_.push_back(trace.strings.intern(fmt::format("aten::{}", name)));
      for (int part = 0; part < kKernelsPerOperator; ++part) {
        trace.kernel_configs.intern({trace.strings.intern(fmt::format("{}_kernel_{}", name, part)),
                                     {528, 1, 1},
                                     {256, 1, 1},
                                     40});
      }
    }
  }

  void play_step(bool stalls) {
    const int64_t start_ns = end_ns_;
    for (Index worker = 0; worker < kWorkers; ++worker) {
      host_ns_ = gpu_ns_ = start_ns + 1000;
      for (int layer = 0; layer < kLayers; ++layer)
        play_layer(worker, layer, stalls && worker == 0 && layer == 5);
      end_ns_ = std::max({end_ns_, host_ns_, gpu_ns_});
    }
    trace.ranges.push_back({start_ns, end_ns_, trace.strings.intern("step")});
  }

  Trace trace;

 private:
  void play_layer(Index worker, int layer, bool stalls) {
    const int64_t layer_start_ns = host_ns_;
    for (Index kind = 0; kind < kOperators.size(); ++kind) {
      const int64_t start_ns = host_ns_;
      for (Index part = 0; part < kKernelsPerOperator; ++part) {
        launch(worker, kind * kKernelsPerOperator + part, stalls && kind + part == 0);
      }
      trace.ranges.push_back(
          {start_ns, host_ns_, operator_names_[kind], worker, kNoIndex, RangeKind::kOperator});
    }
    trace.ranges.push_back({layer_start_ns, host_ns_ + 1,
                            trace.strings.intern(fmt::format("layer {}", layer)), worker});
    host_ns_ += 1000;
  }

  void launch(Index worker, Index config, bool stalls) {
    const int64_t held_ns = stalls ? 2'000'000 : 0;
    const int64_t start_ns = host_ns_ + 1000 + static_cast<int64_t>(random_() % 6000);
    host_ns_ = start_ns + 5000 + held_ns;
    trace.calls.push_back(
        {start_ns, host_ns_, ++correlation_id_, launch_name_, worker, CallKind::kLaunch});
    if (stalls) {
      trace.overheads.push_back({start_ns + 1000, start_ns + held_ns, correlation_id_, kEmptyString,
                                 worker, kNoIndex, OverheadKind::kSpinWait});
    }
    const int64_t kernel_start_ns = std::max(gpu_ns_, host_ns_) + 800;
    gpu_ns_ = kernel_start_ns + 2000 + static_cast<int64_t>(random_() % 11'000) + held_ns;
    trace.work.push_back({kernel_start_ns, gpu_ns_, correlation_id_, worker, config});
  }

  std::minstd_rand random_{1};
  StringId launch_name_ = trace.strings.intern("cudaLaunchKernel");
  std::vector<StringId> operator_names_;
  int64_t correlation_id_ = 0;
  int64_t host_ns_ = 0;
  int64_t gpu_ns_ = 0;
  int64_t end_ns_ = 0;
};

}  // namespace

void write_large_recording(const std::filesystem::path& file, int64_t events) {
  MadeUpJob job;
  const int64_t steps = events / kEventsPerStep + 1;
  for (int64_t step = 0; step < steps; ++step) job.play_step(step == steps / 2);
  finalize(job.trace);
  write_recording(job.trace, file);
}

}  // namespace stepscope::gui
