#include "gui/sample_runs.h"

#include <string>

namespace stepscope::test {

Trace layered_run(bool fused) {
  TraceBuilder run;
  run.copy(CopyDirection::kHostToDevice, 1'000'000, kMillisecond);
  run.host_work(20 * kMillisecond);
  for (int step = 0; step < 8; ++step) {
    run.push("step");
    for (int layer = 0; layer < 4; ++layer) {
      run.push("layer " + std::to_string(layer));
      run.kernel(
          "sm90_xmma_gemm_bf16", 400 * kMicrosecond,
          {.grid = {264, 2, 1}, .block = {256, 1, 1}, .registers = 87, .static_shared_bytes = 0});
      if (fused) {
        run.kernel("fused_softmax", 60 * kMicrosecond);
      } else {
        for (int part = 0; part < 7; ++part) run.kernel("elementwise_kernel", 40 * kMicrosecond);
      }
      run.pop();
    }
    run.kernel(kMarkupName, 100 * kMicrosecond);
    run.sync();
    run.pop();
  }
  return run.finish();
}

Trace rank_run(int rank, int slow_rank) {
  TraceBuilder run;
  run.trace.capture.rank = rank;
  const int64_t late_ns = rank == slow_rank ? 3 * kMillisecond : 0;
  for (int step = 0; step < 8; ++step) {
    run.push("step");
    run.kernel("sm90_xmma_gemm_bf16", 5 * kMillisecond + late_ns);
    run.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 4 * kMillisecond - late_ns);
    run.sync();
    run.pop();
  }
  return run.finish();
}

Trace spinning_run() {
  TraceBuilder run;
  run.trace.capture.records_spin_waits = true;
  for (int step = 0; step < 4; ++step) {
    run.push("step");
    run.kernel("long_kernel", 60 * kMillisecond);
    for (int launch = 0; launch < 20; ++launch) run.kernel("small_kernel", 2 * kMicrosecond);
    run.call_ns = 50 * kMillisecond;
    run.kernel("small_kernel", 2 * kMicrosecond);
    run.call_ns = 5 * kMicrosecond;
    const Call& held = run.trace.calls.back();
    run.trace.overheads.push_back({held.start_ns + kMillisecond, held.end_ns, held.correlation_id,
                                   run.trace.strings.intern("Command Buffer Full"), held.thread,
                                   kNoIndex, OverheadKind::kSpinWait});
    run.trace.stalls.push_back({.start_ns = held.start_ns,
                                .end_ns = held.end_ns,
                                .cpu_ns = 49 * kMillisecond,
                                .stack = run.trace.strings.intern("sched_yield\ntrain_loop"),
                                .thread = held.thread});
    run.sync();
    run.pop();
  }
  return run.finish();
}

}  // namespace stepscope::test
