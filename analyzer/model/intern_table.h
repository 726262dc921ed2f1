#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace stepscope {

// A position in one of a trace's arrays or tables.
using Index = uint32_t;
inline constexpr Index kNoIndex = std::numeric_limits<Index>::max();

// Each distinct row once, numbered in order of arrival.
template <typename Row>
class InternTable {
  static_assert(std::has_unique_object_representations_v<Row>, "rows are hashed as bytes");

 public:
  Index intern(const Row& row) {
    const auto [entry, added] = indices_.try_emplace(row, static_cast<Index>(rows_.size()));
    if (added) rows_.push_back(row);
    return entry->second;
  }

  const Row& operator[](Index index) const { return rows_[index]; }
  size_t size() const { return rows_.size(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  struct HashBytes {
    size_t operator()(const Row& row) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(&row), sizeof row});
    }
  };

  std::vector<Row> rows_;
  std::unordered_map<Row, Index, HashBytes> indices_;
};

}  // namespace stepscope
