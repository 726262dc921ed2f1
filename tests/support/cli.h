#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/process.h"

namespace stepscope::test {

// Runs the built `stepscope`.
ProcessResult run_stepscope(std::vector<std::string> arguments, const ProcessOptions& options = {});

// Runs it with --json and parses the result. Throws unless it exits with `expected_status`.
Json stepscope_json(std::vector<std::string> arguments, int expected_status = 0);

// Expects status 2, no result, and one line on stderr that holds each of `phrases`.
void expect_refusal(const ProcessResult& result, const std::vector<std::string>& phrases);

// The `key` of each object in an array, such as the ids of the findings.
std::vector<std::string> texts_of(const Json& array, const std::string& key);
std::vector<int64_t> integers_of(const Json& array, const std::string& key);

}  // namespace stepscope::test
