#pragma once

#include <span>
#include <string>

#include "base/terminal.h"
#include "history/cause.h"

namespace stepscope {

std::string changes_text(std::span<const ExplainedSeries> all, const Terminal& terminal);
std::string changes_markdown(std::span<const ExplainedSeries> all);

}  // namespace stepscope
