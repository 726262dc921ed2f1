#pragma once

#include <optional>
#include <string>

#include "cli/run_input.h"
#include "history/commit_details.h"
#include "history/series.h"
#include "summary/run_summary.h"

// What the `track` commands and `dashboard` have in common.
namespace stepscope {

Argument history_argument(std::string& file);

// --name, --backend and --gpu.
void add_series_arguments(CommandSpec& spec, SeriesFilter& series, bool needs_name);

// --min-change, and its value as a fraction. Throws Error if it is negative.
Argument min_change_argument(std::optional<double>& percent, std::string help);
std::optional<double> min_change_fraction(std::optional<double> percent);

RunSummary summarize_for_history(const std::string& run, const StepArguments& steps);

// The GPU is the one that the run names, unless a flag says otherwise.
SeriesInfo series_of_run(const SeriesFilter& flags, const RunSummary& summary);

// For --repository-url. "none" gives nothing. Throws Error for any other text that is no address.
std::string checked_repository_address(const std::string& flag);

}  // namespace stepscope
