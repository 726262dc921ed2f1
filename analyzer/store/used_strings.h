#pragma once

#include <vector>

#include "model/string_pool.h"

namespace stepscope {

// Which of a trace's strings the rows refer to. The others are not stored: a pool also keeps what
// was replaced, such as the label of each NVTX range that was read as an operator.
class UsedStrings {
 public:
  StringId use(StringId id) {
    if (id >= used_.size()) used_.resize(id + 1);
    used_[id] = true;
    return id;
  }

  bool contains(StringId id) const { return id < used_.size() && used_[id]; }

 private:
  std::vector<bool> used_;
};

}  // namespace stepscope
