#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace stepscope {

using StringId = uint32_t;
inline constexpr StringId kEmptyString = 0;

// Each distinct string once, as valid UTF-8. Ids count up from 0, and views last as long as the
// pool.
class StringPool {
 public:
  StringPool() { intern(""); }
  StringPool(StringPool&&) = default;  // NOLINT(performance-noexcept-*): moving a deque allocates.
  StringPool& operator=(StringPool&&) = default;

  StringId intern(std::string_view text);
  std::string_view operator[](StringId id) const { return strings_[id]; }
  size_t size() const { return strings_.size(); }

 private:
  std::deque<std::string> strings_;
  std::unordered_map<std::string_view, StringId> ids_;
};

}  // namespace stepscope
