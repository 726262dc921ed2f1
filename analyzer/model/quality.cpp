#include "model/quality.h"

#include <algorithm>

namespace stepscope {

void Quality::add(QualityNote note) {
  if (note.count == 0) return;
  const auto known = std::ranges::find(notes_, note.id, &QualityNote::id);
  if (known == notes_.end()) {
    notes_.push_back(std::move(note));
  } else {
    known->count += note.count;
  }
}

void Quality::set(QualityNote note) {
  std::erase_if(notes_, [&](const QualityNote& known) { return known.id == note.id; });
  add(std::move(note));
}

bool Quality::has(std::string_view id) const {
  return std::ranges::find(notes_, id, &QualityNote::id) != notes_.end();
}

}  // namespace stepscope
