#include "base/json.h"

#include <fmt/format.h>

#include "base/error.h"

namespace stepscope {

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text, const std::filesystem::path& file) {
  constexpr int kDeepestNesting = 100;
  const auto limit_nesting = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kDeepestNesting) {
      throw Error(file, fmt::format("nests deeper than the limit of {}", kDeepestNesting));
    }
    return true;
  };
  try {
    return Json::parse(text, limit_nesting, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& failure) {
    const std::string message = failure.what();  // Starts with "[json.exception.KIND.ID] ".
    throw Error(file, "is not valid JSON: " + message.substr(message.find(' ') + 1));
  }
}

}  // namespace stepscope
