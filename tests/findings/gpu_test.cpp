// What the GPU itself was doing: its clock, its other users and its memory.

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/temporary.h"
#include "store/recording.h"
#include "support/cli.h"
#include "support/paths.h"
#include "support/programs.h"

namespace stepscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int32_t kPowerCap = 0x4;
constexpr int32_t kTooHot = 0x20;

// A step of ten kernels that take 1 ms at 2,000 MHz. The GPU draws 300 W.
void step_at_clock(TraceBuilder& run, int32_t mhz, int32_t limits, int32_t processes = 1) {
  const int64_t start_ns = run.now_ns;
  run.push("step");
  for (int kernel = 0; kernel < 10; ++kernel)
    run.kernel("stage" + std::to_string(kernel), kMs * 2000 / mhz);
  run.sync();
  run.pop();
  run.trace.gpu_readings.push_back({start_ns, run.now_ns, run.pid, 0,
                                    (run.now_ns - start_ns) * 300 / kMs, mhz, 2619, limits, 300'000,
                                    61, processes});
}

Trace at_clocks(int32_t first_mhz, int32_t later_mhz, int32_t limits) {
  TraceBuilder run;
  run.trace.devices.at(0).clock_khz = 2'000'000;
  for (int step = 0; step < 24; ++step) {
    const int32_t mhz = step < 12 ? first_mhz : later_mhz;
    step_at_clock(run, mhz, mhz < 2000 ? limits : 0);
  }
  return run.finish();
}

TEST(Gpu, EachStepHasItsClockAndEnergy) {
  const Json report = report_of(at_clocks(2000, 2000, 0));
  const Json& gpu = report["steps"]["items"][3]["gpu"];
  EXPECT_EQ(gpu["sm_clock_mhz"], 2000);
  EXPECT_NEAR(gpu["energy_mj"], 3000, 5);
  EXPECT_EQ(report["findings"], Json::array());
  EXPECT_THAT(run_report(at_clocks(2000, 2000, 0)).out,
              HasSubstr("2,000 MHz, 300 W, 61 °C, 3 J per step."));
}

TEST(Gpu, ThrottlingIsNamedWithItsReason) {
  const Json later = finding_in(report_of(at_clocks(2000, 1600, kTooHot)), "throttled");
  EXPECT_THAT(later["message"].get<std::string>(),
              HasSubstr("from 2,000 to 1,600 MHz, held down by the temperature"));
  EXPECT_THAT(later["remedy"].get<std::string>(), HasSubstr("cooling"));
  const Json lasting = finding_in(report_of(at_clocks(1000, 1000, kPowerCap)), "throttled");
  EXPECT_THAT(lasting["message"].get<std::string>(),
              HasSubstr("1,000 of its 2,000 MHz, held down by the power cap"));
  EXPECT_EQ(report_of(at_clocks(1900, 1900, kPowerCap))["findings"], Json::array());
}

TEST(Gpu, ALowerClockIsNotBlamedOnTheCode) {
  const TemporaryFolder folder;
  write_recording(at_clocks(2000, 2000, 0), folder / "base.db");
  write_recording(at_clocks(1600, 1600, kPowerCap), folder / "new.db");
  const Json comparison =
      stepscope_json({"compare", folder / "base.db", folder / "new.db", "--gate"}, 3);
  EXPECT_THAT(comparison["reason"].get<std::string>(),
              HasSubstr("2,000 -> 1,600 MHz, held down by the power cap"));

  Trace slower_code = at_clocks(1600, 1600, kPowerCap);
  for (GpuReading& reading : slower_code.gpu_readings) reading.sm_clock_mhz = 1900;
  write_recording(slower_code, folder / "code.db");
  stepscope_json({"compare", folder / "base.db", folder / "code.db", "--gate"}, 1);
}

// In each step, the GPU leaves one kernel for 4 ms.
Trace shared_run(bool has_switches, int32_t processes) {
  TraceBuilder run;
  for (int step = 0; step < 12; ++step) {
    const int64_t start_ns = run.now_ns;
    run.push("step");
    for (int kernel = 0; kernel < 10; ++kernel) {
      const bool is_left = kernel == step % 10;
      const GpuWork item = run.kernel("stage" + std::to_string(kernel), is_left ? 5 * kMs : kMs);
      if (is_left && has_switches)
        run.trace.preemptions.push_back({item.start_ns, item.start_ns + 4 * kMs, run.pid});
    }
    run.sync();
    run.pop();
    run.trace.gpu_readings.push_back(
        {.start_ns = start_ns, .end_ns = run.now_ns, .pid = run.pid, .processes = processes});
  }
  return run.finish();
}

TEST(Gpu, AnotherProcessIsFoundBySwitchesOrByDelays) {
  for (const Trace& trace : {shared_run(true, kUnknown), shared_run(false, 2)}) {
    const Json report = report_of(trace);
    EXPECT_EQ(report["overview"]["bound"], "shared");
    EXPECT_THAT(texts_of(report["findings"], "id"), ElementsAre("shared-gpu"));
    EXPECT_NEAR(report["findings"][0]["saving_ns"], 4 * kMs, 10 * kUs);
  }
  EXPECT_EQ(report_of(shared_run(false, 1))["findings"], Json::array());
}

TEST(Gpu, ASharedBaseDoesNotLetSlowerKernelsPass) {
  const TemporaryFolder folder;
  Trace slower = shared_run(true, kUnknown);
  write_recording(slower, folder / "base.db");
  slower.preemptions.clear();
  write_recording(slower, folder / "new.db");
  EXPECT_THAT(
      stepscope_json({"compare", folder / "base.db", folder / "new.db", "--gate"}, 3)["reason"]
          .dump(),
      HasSubstr("could hide a rise"));
}

// From scripts/record-sharing, on an H200 with CUPTI 13.5.
TEST(Gpu, ARealSecondProcessExplainsTheSlowerStep) {
  const std::string alone = source_path("tests/findings/sharing.alone.db.xz");
  const std::string shared = source_path("tests/findings/sharing.shared.db.xz");
  EXPECT_EQ(finding_in(stepscope_json({"report", alone}), "shared-gpu"), Json());
  const Json report = stepscope_json({"report", shared});
  EXPECT_EQ(finding_in(report, "low-bandwidth"), Json());
  const Json& first = report["findings"].at(0);
  EXPECT_EQ(first["id"], "shared-gpu");
  const Json comparison = stepscope_json({"compare", alone, shared});
  EXPECT_EQ(comparison["verdict"], "inconclusive");
  const Json& step = comparison["metrics"]["cycle_ns"];
  EXPECT_NEAR(first["saving_ns"], step["new"].get<double>() - step["base"].get<double>(), 5 * kMs);
}

// From scripts/record-sharing with products.py 16384, on an H200 with CUPTI 13.0.
std::string products(const std::string& run) {
  return source_path("tests/findings/products." + run + ".db.xz");
}

TEST(Gpu, ARealSecondProcessShowsInKernelsThatItAlwaysInterrupts) {
  const Json comparison = stepscope_json({"compare", products("alone"), products("shared")});
  EXPECT_EQ(comparison["verdict"], "inconclusive");
  const Json& step = comparison["metrics"]["cycle_ns"];
  const double lost_ns = step["new"].get<double>() - step["base"].get<double>();
  const Json finding = finding_in(stepscope_json({"report", products("shared")}), "shared-gpu");
  EXPECT_NEAR(finding["saving_ns"], lost_ns, lost_ns / 4);
  EXPECT_GT(finding["saving_most_ns"], lost_ns);
}

TEST(Gpu, ARealPowerCapIsNotBlamedOnTheCode) {
  const Json comparison = stepscope_json({"compare", products("alone"), products("noise")});
  EXPECT_EQ(comparison["verdict"], "inconclusive");
  EXPECT_THAT(comparison["reason"].dump(), HasSubstr("1,389 MHz, held down by the power cap"));
  EXPECT_THAT(texts_of(stepscope_json({"report", products("noise")})["findings"], "id"),
              ElementsAre("throttled"));
}

// Each of the others has work all the time, and takes turns of 2 ms.
TEST(Gpu, LongKernelsLoseAShareForEachBusyNeighbour) {
  for (const int busy : {0, 1, 2, 3}) {
    TraceBuilder run;
    for (int step = 0; step < 20; ++step) {
      run.push("step");
      run.host_work(200 * kUs);
      run.kernel("long", 100 * kMs * (busy + 1));
      GpuWork& item = run.trace.work.back();
      item.start_ns += busy * 2 * kMs;
      item.end_ns += busy * 2 * kMs;
      run.call("cudaDeviceSynchronize", item.end_ns - run.now_ns);
      run.pop();
    }
    run.trace.gpu_readings.push_back({.end_ns = run.now_ns, .pid = run.pid, .processes = 4});
    const Json finding = finding_in(report_of(run.finish()), "shared-gpu");
    EXPECT_NEAR(finding.is_null() ? 0 : finding["ns_per_step"].get<double>(), busy * 102 * kMs,
                busy * 10 * kMs);
  }
}

TEST(Gpu, AnIdleNeighbourIsNoFinding) {
  TraceBuilder run;
  for (int step = 0; step < kSteps; ++step) step_at_clock(run, 2000, 0, /*processes=*/3);
  EXPECT_EQ(report_of(run.finish())["findings"], Json::array());
}

// Line 1 takes the weights. In each step, line 2 takes `activation_bytes` and gives them back.
Trace with_memory(int64_t activation_bytes) {
  int64_t total_bytes = 0;
  return run_steps([&](TraceBuilder& run) {
    Trace& trace = run.trace;
    const auto change = [&](int64_t bytes, int32_t line) {
      const Index frame =
          trace.frames.intern({kNoIndex, trace.strings.intern("model.py"), kEmptyString, line});
      trace.allocations.push_back({run.now_ns, run.now_ns, bytes, total_bytes += bytes,
                                   trace.threads.intern({run.pid, run.tid}),
                                   trace.sources.intern({frame})});
    };
    if (total_bytes == 0) change(1'000'000, 1);
    change(activation_bytes, 2);
    healthy_work(run);
    change(-activation_bytes, 2);
  });
}

TEST(Gpu, PeakMemoryIsShownByLineAndCanGate) {
  const Json memory = report_of(with_memory(3'000'000))["memory"];
  EXPECT_EQ(memory["peak_bytes"], 4'000'000);
  EXPECT_THAT(integers_of(memory["at_peak"], "line"), ElementsAre(2, 1));
  EXPECT_THAT(integers_of(memory["at_peak"], "bytes"), ElementsAre(3'000'000, 1'000'000));

  const TemporaryFolder folder;
  write_recording(with_memory(3'000'000), folder / "base.db");
  write_recording(with_memory(4'000'000), folder / "new.db");
  std::vector<std::string> gate{"compare", folder / "base.db", folder / "new.db", "--gate"};
  EXPECT_EQ(stepscope_json(gate)["metrics"]["peak_bytes"]["new"], 5'000'000);
  gate.insert(gate.end(), {"--threshold", "peak_bytes=10%"});
  stepscope_json(gate, 1);
}

TEST(Gpu, ItsFiguresAreCountersInPerfetto) {
  const TemporaryFolder folder;
  write_recording(at_clocks(2000, 1600, kPowerCap), folder / "run.db");
  ASSERT_EQ(run_stepscope({"export", folder / "run.db", "-o", folder / "run.json"}).status, 0);
  std::vector<double> clocks_mhz;
  const Json exported = Json::parse(read_file(folder / "run.json"));
  for (const Json& event : exported["traceEvents"]) {
    if (event["ph"] == "C" && event["name"] == "GPU 0: SM clock")
      clocks_mhz.push_back(event["args"]["MHz"]);
  }
  EXPECT_THAT(clocks_mhz, ElementsAre(2000, 1600));
  EXPECT_EQ(stepscope_json({"report", folder / "run.json"})["quality"], Json::array());
}

}  // namespace
}  // namespace stepscope::test
