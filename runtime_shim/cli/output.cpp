#include "runtime_shim/cli/output.h"

#include <fmt/format.h>

#include <cmath>

#include "base/json.h"
#include "base/quantile.h"
#include "base/units.h"

namespace stepscope::runtime {

TrainOutput::TrainOutput(const TrainOptions& options, const Backend& backend)
    : options_(options), device_(backend.device_name()), parameters_(backend.parameters().count()) {
  if (options_.json) return;
  fmt::print("BERT {} ({} parameters), batch {}, sequence {}, {} backend on {}\n", options.model,
             format_count(parameters_), options.config.batch, options.config.sequence,
             options.backend, device_);
  fmt::print("{:>6} {:>8} {:>10}\n", "step", "loss", "time");
}

void TrainOutput::add(const StepResult& step) {
  steps_.push_back(step);
  if (options_.json) return;
  fmt::print("{:>6} {:>8.4f} {:>10}\n", steps_.size(), step.loss,
             format_duration(step.duration_ns));
  std::fflush(stdout);
}

// The first step also loads the kernels, so it counts only if it is alone.
int64_t TrainOutput::median_step_ns() const {
  std::vector<int64_t> durations_ns;
  for (size_t step = steps_.size() > 1 ? 1 : 0; step < steps_.size(); ++step)
    durations_ns.push_back(steps_[step].duration_ns);
  return std::llround(median(durations_ns));
}

void TrainOutput::finish() const {
  if (options_.json) {
    print_json();
    return;
  }
  const auto step_ns = static_cast<double>(median_step_ns());
  fmt::print("Loss {:.2f} -> {:.2f}. Median step {}, {} tokens a second.\n", steps_.front().loss,
             steps_.back().loss, format_duration(step_ns),
             format_count(std::round(options_.config.tokens() * 1e9 / step_ns)));
}

void TrainOutput::print_json() const {
  Json steps = Json::array();
  for (const StepResult& step : steps_)
    steps.push_back({{"loss", step.loss}, {"duration_ns", step.duration_ns}});
  const Json result = {{"format_version", 1},
                       {"backend", options_.backend},
                       {"device", device_},
                       {"model", options_.model},
                       {"parameters", parameters_},
                       {"batch", options_.config.batch},
                       {"sequence", options_.config.sequence},
                       {"median_step_ns", median_step_ns()},
                       {"steps", steps}};
  fmt::print("{}\n", dump_json(result));
}

}  // namespace stepscope::runtime
