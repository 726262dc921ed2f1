#pragma once

#include <string>

#include "history/gate.h"

namespace stepscope {

// A comment for the pull request. `accept_command` is shown with a regression.
std::string gate_markdown(const GateResult& result, const std::string& accept_command);

// One test case for each metric that gates.
std::string gate_junit(const GateResult& result);

}  // namespace stepscope
