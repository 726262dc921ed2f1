#pragma once

#include <string_view>

namespace stepscope {

std::string_view version();

}  // namespace stepscope
