#include "model/string_pool.h"

#include "base/utf8.h"

namespace stepscope {

StringId StringPool::intern(std::string_view text) {
  if (const auto known = ids_.find(text); known != ids_.end()) return known->second;
  if (!is_valid_utf8(text)) return intern(to_valid_utf8(text));
  const auto id = static_cast<StringId>(strings_.size());
  ids_.emplace(strings_.emplace_back(text), id);
  return id;
}

}  // namespace stepscope
