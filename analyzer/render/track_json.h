#pragma once

#include <span>

#include "base/json.h"
#include "history/gate.h"

namespace stepscope {

// Times and whole counts are integers.
Json metric_value_json(size_t metric, double value);
Json blamed_kernels_json(const std::optional<Cause>& cause);

Json changes_json(std::span<const ExplainedSeries> all);
Json gate_json(const GateResult& result);

}  // namespace stepscope
