#pragma once

#include <functional>
#include <span>

#include "api/api.h"
#include "api/whatif.h"
#include "base/json.h"
#include "counters/kernel_choice.h"
#include "history/judge/gate.h"

// The documented JSON of each result. docs/json.md lists the fields.
namespace stepscope {

// In pieces, as that of a long run is many times the size of its report.
void write_report_json(const Report& report, const std::function<void(std::string_view)>& write);

Json compare_json(const ComparedRuns& runs);
Json whatif_json(const Prediction& prediction);
Json counters_json(std::span<const CountedPair> pairs);
Json changes_json(std::span<const ExplainedSeries> all);
Json gate_json(const GateResult& result);

// Parts of those. Times and whole counts are integers.
Json metric_value_json(size_t metric, double value);
Json blamed_kernels_json(const std::optional<Cause>& cause);
Json largest_part_json(const std::optional<LargestPart>& part);
Json gpu_state_json(const std::optional<GpuState>& state);
Json code_line_json(const std::optional<CodeLine>& line);
void add_code_json(const Report& report, Json& json);
void add_outlook_json(const Outlook& outlook, Json& json);
Json spread_json(const std::optional<Spread>& spread);

}  // namespace stepscope
