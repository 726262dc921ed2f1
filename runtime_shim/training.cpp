#include "runtime_shim/training.h"

#include "runtime_shim/marker.h"

namespace stepscope::runtime {

void train(Backend& backend, const TrainingConfig& config, const Corpus& corpus, int64_t steps,
           const std::function<void(const StepResult&)>& on_result) {
  int64_t finished = 0;
  for (int64_t step = 0; step < steps; ++step) {
    // Made before the wait, while the GPU still has work.
    const StepInput input = make_step_input(config, corpus, step);
    if (step - finished == backend.steps_in_flight()) {
      on_result(backend.finish_step());
      ++finished;
    }
    const Marker marker(config.markers, "step");
    backend.start_step(input);
  }
  for (; finished < steps; ++finished) on_result(backend.finish_step());
}

}  // namespace stepscope::runtime
